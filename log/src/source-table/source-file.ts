import { crc32c, KiB, MiB } from '@varve/runtime';
import type { AllowedFiles } from './allowed-files.ts';
import type { ListedFile } from './iceberg/manifests.ts';
import { type SourceWorker, soundly } from './job.ts';
import { unreadable } from './source-error.ts';
import type { Field, SourceCopy } from './source-records.ts';

// A Parquet file ends:  footer | the footer's length (4) | magic (4)

const MAGIC = 'PAR1';
const ENDING_BYTES = 8;
const LIKELY_FOOTER_BYTES = 64 * KiB;
const MAX_FOOTER_BYTES = 16 * MiB;
/** A page of the index has 32 segments, and must fit a node of ZooKeeper's. */
const MAX_CONSTANTS_BYTES = 8 * KiB;

/** Checks by its footer that a file has the rows that its manifest says, in a form that can be read. */
export async function surveyFile(
  files: AllowedFiles,
  worker: SourceWorker,
  { url, bytes, rowCount, constants }: ListedFile,
  fields: readonly Field[],
): Promise<SourceCopy> {
  if (Buffer.byteLength(JSON.stringify(constants)) > MAX_CONSTANTS_BYTES)
    throw unreadable(url, `its partition values are over the limit of ${MAX_CONSTANTS_BYTES} bytes`);
  const footer = await findFooter(files, url, bytes);
  const groups = await soundly(url, worker.call('survey', { footer, fields, constants }));
  const found = groups.at(-1)?.endRow ?? 0;
  if (found !== rowCount) throw unreadable(url, `it has ${found} rows, and its manifest says ${rowCount}`);
  return { kind: 'source', url, footerAt: bytes - footer.length, checksum: crc32c(footer), constants };
}

/** Of a file that has been indexed, if it is still the same file. */
export async function footerOf(files: AllowedFiles, copy: SourceCopy, bytes: number): Promise<Buffer> {
  const footer = await files.read(copy.url, { start: copy.footerAt, end: bytes });
  if (crc32c(footer) === copy.checksum) return footer;
  throw unreadable(copy.url, 'it has changed since it was indexed');
}

async function findFooter(files: AllowedFiles, url: string, bytes: number): Promise<Buffer> {
  const start = Math.max(0, bytes - LIKELY_FOOTER_BYTES);
  const tail = await files.read(url, { start, end: bytes + 1 });
  if (start + tail.length !== bytes)
    throw unreadable(url, `it does not have the ${bytes} bytes that its manifest says`);
  if (tail.length < ENDING_BYTES || tail.subarray(-MAGIC.length).toString('latin1') !== MAGIC)
    throw unreadable(url, 'it is not Parquet, or is encrypted');
  const footerBytes = tail.readUInt32LE(tail.length - ENDING_BYTES) + ENDING_BYTES;
  if (footerBytes > Math.min(bytes, MAX_FOOTER_BYTES))
    throw unreadable(
      url,
      `its footer is longer than the file, or than the limit of ${MAX_FOOTER_BYTES} bytes`,
    );
  if (footerBytes <= tail.length) return tail.subarray(-footerBytes);
  return files.read(url, { start: bytes - footerBytes, end: bytes });
}
