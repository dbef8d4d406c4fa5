import type { SourceOptions } from '@varve/log';
import type { ForeignFiles, Teardown } from '@varve/runtime';
import type { StandaloneConfig } from '../config/broker-options.ts';
import { BucketFiles } from '../source-tables/bucket-files.ts';
import { askCatalog } from '../source-tables/catalog-request.ts';
import { LocalFiles } from '../source-tables/local-files.ts';
import { openWorker } from './workers.ts';

/** What a broker needs to follow other engines' tables. Nothing unless some are allowed. */
export function openSourceTables(
  config: Pick<StandaloneConfig, 'table-sources' | 'table-catalog-token-file'>,
  teardown: Teardown,
): SourceOptions | undefined {
  const prefixes = config['table-sources'];
  if (!prefixes) return undefined;
  const local = new LocalFiles(prefixes);
  const buckets = new BucketFiles();
  teardown.add(() => buckets.close());
  const holderOf = (url: string): LocalFiles | BucketFiles => (url.startsWith('s3:') ? buckets : local);
  const files: ForeignFiles = {
    read: (url, range) => holderOf(url).read(url, range),
    namesIn: (url) => holderOf(url).namesIn(url),
    ask: (url, maxBytes) => askCatalog(url, maxBytes, config['table-catalog-token-file']),
  };
  return { files, prefixes, workers: openWorker(teardown) };
}
