import { hasCode } from '@varve/runtime';
import type { AllowedFiles } from '../allowed-files.ts';
import { isCatalogUrl } from '../locations.ts';
import { SourceError } from '../source-error.ts';
import { parseMetadata, type TableMetadata } from './table-metadata.ts';

/** `v7.metadata.json`, or `00007-UUID.metadata.json`. Either may be zipped. */
const METADATA_NAME = /^v?(\d+)(?:-[\w-]+)?(?:\.gz)?\.metadata\.json(?:\.gz)?$/;
const HINT = 'version-hint.text';
const USE_CATALOG = "set table.source to the table's URL in its catalog";

/** The table as it is now, by its catalog or by its folder. */
export async function currentMetadata(files: AllowedFiles, source: string): Promise<TableMetadata> {
  const location = files.check(source);
  if (isCatalogUrl(location)) return parseMetadata(location, await files.ask(location));
  const folder = `${location}/metadata`;
  const url = `${folder}/${await newestIn(files, folder)}`;
  return parseMetadata(url, await files.readWhole(url));
}

/** Writers that race leave files of one version, and only their catalog knows which it took. So neither is read. */
async function newestIn(files: AllowedFiles, folder: string): Promise<string> {
  const listed = await files.namesIn(folder);
  const names = listed.filter((name) => METADATA_NAME.test(name));
  const hinted = listed.includes(HINT) ? await hintedAmong(files, folder, names) : undefined;
  if (hinted) return hinted;
  const highest = names.reduce((most, name) => Math.max(most, versionOf(name)), 0);
  const [newest, rival] = names.filter((name) => versionOf(name) === highest).sort();
  if (!newest)
    throw new SourceError(`${folder} has no Iceberg metadata`, 'create the table, or correct table.source');
  if (!rival) return newest;
  throw new SourceError(
    `${folder} has both ${newest} and ${rival}, and only one can have been committed`,
    `wait for the table's next commit, or ${USE_CATALOG}`,
  );
}

/** A file named `vN` is committed by coming to exist, so a hint can only lag it. Any other is committed by the hint. */
async function hintedAmong(
  files: AllowedFiles,
  folder: string,
  names: readonly string[],
): Promise<string | undefined> {
  try {
    const hint = (await files.readWhole(`${folder}/${HINT}`)).toString().trim();
    const isHinted = (name: string): boolean => name === hint || name === `${hint}.metadata.json`;
    return names.find((name) => !name.startsWith('v') && isHinted(name));
  } catch (error) {
    // Hadoop deletes it before it writes the next.
    if (hasCode(error, 'OBJECT_MISSING')) return undefined;
    throw error;
  }
}

function versionOf(name: string): number {
  return Number(METADATA_NAME.exec(name)?.[1]);
}
