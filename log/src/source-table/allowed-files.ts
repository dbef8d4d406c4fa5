import { type ByteRange, type ForeignFiles, MiB } from '@varve/runtime';
import { isCatalogUrl, isWithin, plainLocation } from './locations.ts';
import { SourceError, unreadable } from './source-error.ts';

export const MAX_METADATA_BYTES = 64 * MiB;
const FIRST_READ_BYTES = MiB;

/** The only way to a followed table. A broker reads with its own rights, so every location is held to its list. */
export class AllowedFiles {
  /** @param prefixes are plain locations */
  constructor(
    private readonly files: ForeignFiles,
    private readonly prefixes: readonly string[],
  ) {}

  /** Returns the plain location, or throws `SourceError`. */
  check(given: string): string {
    const location = plainLocation(given);
    if (location !== undefined && this.prefixes.some((prefix) => isWithin(location, prefix))) return location;
    throw notAllowed(given);
  }

  async read(url: string, range: ByteRange): Promise<Buffer> {
    return this.files.read(this.checkFile(url), range);
  }

  /** For metadata, whose size is not known beforehand. */
  async readWhole(url: string): Promise<Buffer> {
    const first = await this.read(url, { start: 0, end: FIRST_READ_BYTES });
    if (first.length < FIRST_READ_BYTES) return first;
    const rest = await this.read(url, { start: FIRST_READ_BYTES, end: MAX_METADATA_BYTES + 1 });
    if (first.length + rest.length <= MAX_METADATA_BYTES) return Buffer.concat([first, rest]);
    throw unreadable(url, `it is over the limit of ${MAX_METADATA_BYTES} bytes`);
  }

  async namesIn(folderUrl: string): Promise<string[]> {
    return this.files.namesIn(this.checkFile(folderUrl));
  }

  async ask(url: string): Promise<Buffer> {
    return this.files.ask(this.check(url), MAX_METADATA_BYTES);
  }

  private checkFile(url: string): string {
    const location = this.check(url);
    if (isCatalogUrl(location)) throw unreadable(url, "a table's files must be in S3 or in a folder");
    return location;
  }
}

export function notAllowed(location: string): SourceError {
  return new SourceError(
    `${JSON.stringify(location.slice(0, 300))} is not among the places that this broker may read tables from`,
    'an operator can add a prefix of it to --table-sources on every broker',
  );
}
