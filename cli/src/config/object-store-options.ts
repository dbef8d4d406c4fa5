import { fileURLToPath } from 'node:url';
import { durationMs, sizeBytes } from '@varve/broker';
import { plainLocation } from '@varve/log';
import { KiB, MiB } from '@varve/runtime';
import { z } from 'zod';
import { localPath, option, text } from './options.ts';

const S3_URL = /^s3:\/\/([a-z0-9][a-z0-9._-]{1,220}[a-z0-9])(?:\/+(.*?))?\/*$/i;
const FOLDER_PART = /^[^\p{Cc}/\\?#]+$/u;
/** S3 takes keys of 1,024 bytes, and ours have up to 512. */
const MAX_FOLDER_BYTES = 500;

export type StoreAddress =
  | { readonly kind: 'folder'; readonly directory: string }
  | { readonly kind: 's3'; readonly bucket: string; readonly folder: string };

export const objectStoreUrl = (): z.ZodType<StoreAddress> =>
  text().transform((given, context) => {
    const address = /^file:/i.test(given) ? folderAt(given) : bucketAt(given);
    if (address) return address;
    const message =
      'write it as s3://BUCKET/PREFIX or file:///DIR, and give any endpoint and keys as AWS_* variables';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });

/** With commas between. A bare scheme would allow everything, and is refused. */
const sourcePrefixes = (): z.ZodType<string[]> =>
  text().transform((given, context) => {
    const prefixes = given.split(',').map((prefix) => plainLocation(prefix.trim()) ?? '');
    if (prefixes.every((prefix) => /:\/\/./.test(prefix))) return prefixes;
    const message = 'write each as s3://BUCKET/PREFIX, file:///DIR or https://HOST/PATH, with commas between';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });

/** Of the servers that own topics. */
export const objectStoreOptions = {
  'object-store': option(
    'url',
    'where tiered and diskless topics keep their records, as s3://BUCKET/PREFIX or file:///DIR',
    objectStoreUrl().optional(),
  ),
  'backfill-rate': option(
    'size',
    'how much a second to copy of what was stored before tiering was turned on (default: 32MiB)',
    sizeBytes({ min: 64 * KiB }).optional(),
  ),
  'diskless-flush-time': option(
    'duration',
    'how long diskless writes are gathered before they are uploaded (default: 250ms)',
    durationMs({ min: 1, max: 5000 }).optional(),
  ),
  'diskless-flush-bytes': option(
    'size',
    'how much of them is uploaded without waiting for that (default: 4MiB)',
    sizeBytes({ min: KiB, max: 16 * MiB }).optional(),
  ),
  'table-sources': option(
    'urls',
    'the prefixes under which topics may follow Iceberg tables, with commas between (default: none)',
    sourcePrefixes().optional(),
  ),
  'table-catalog-token-file': option(
    'file',
    'holds a bearer token for the REST catalogs among --table-sources',
    localPath().optional(),
  ),
};

function folderAt(url: string): StoreAddress | undefined {
  // With fewer slashes it would be taken for a host, or for a path from the root.
  if (!/^file:\/\/\/[^?#]+$/i.test(url)) return undefined;
  try {
    return { kind: 'folder', directory: fileURLToPath(url) };
  } catch {
    return undefined;
  }
}

function bucketAt(url: string): StoreAddress | undefined {
  const [, bucket, folder = ''] = S3_URL.exec(url) ?? [];
  const isPlain = (part: string): boolean => FOLDER_PART.test(part) && part !== '.' && part !== '..';
  const isValid =
    folder === '' || (folder.split('/').every(isPlain) && Buffer.byteLength(folder) <= MAX_FOLDER_BYTES);
  return bucket && isValid ? { kind: 's3', bucket, folder } : undefined;
}
