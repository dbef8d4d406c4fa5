import type { SchemaDefinition } from '@varve/protocol/schema';
import { frameOf, registryIdOf } from '@varve/protocol/table';
import { hasCode, KiB } from '@varve/runtime';
import type { HistoryEntry } from '../schema-records.ts';
import { type Codec, codecOf } from './codecs.ts';
import { MAX_VALUE_PARTS, Tally } from './tally.ts';

const MAX_DECODED_BYTES = 256 * KiB;
/** Parts that are absent cost time, and may add nothing to the size that bounds a page. */
const PAGE_PARTS = 250_000;
/** Values that name schemas at random must not each cost the parsing of one. */
const MAX_CODECS = 16;
/** A value that fails can have cost much, and adds nothing to the size that bounds its page. */
const MAX_FAILURES = 25;
const TOO_LARGE = 'it is too large to decode';
const UNFIT = 'it does not fit its schema';

export interface DecodedValue {
  readonly schemaVersion?: number;
  readonly format?: string;
  readonly json?: string;
  readonly problem?: string;
}

/** Decodes the values of one page, each by the schema that it names: in its metadata, or in Confluent's prefix. */
export class ValueDecoder {
  private readonly definitions = new Map<number, SchemaDefinition | undefined>();
  private readonly codecs = new Map<string, Codec | undefined>();
  private failureCount = 0;
  private partCount = 0;

  constructor(
    private readonly entries: readonly HistoryEntry[],
    private readonly read: (entry: HistoryEntry) => Promise<SchemaDefinition | undefined>,
  ) {}

  /** It has done as much as one page may ask for, so the page should end. */
  get isSpent(): boolean {
    return this.partCount >= PAGE_PARTS;
  }

  /** Nothing for a value that names none of the topic's schemas, or that is plain bytes or text. */
  async decode(value: Buffer, namedVersion: number | undefined): Promise<DecodedValue | undefined> {
    const registryId = namedVersion === undefined ? registryIdOf(value) : undefined;
    const entry = this.entries.find(({ version, id }) =>
      registryId === undefined ? version === namedVersion : id === registryId,
    );
    if (!entry) return namedVersion === undefined ? undefined : { problem: 'its schema has been deleted' };
    const schemaVersion = entry.version;
    if (this.codecs.size >= MAX_CODECS && !this.definitions.has(schemaVersion)) return this.crowded(entry);
    if (!this.definitions.has(schemaVersion)) this.definitions.set(schemaVersion, await this.read(entry));
    const definition = this.definitions.get(schemaVersion);
    if (!definition || definition.format === 'bytes' || definition.format === 'string') return undefined;

    const known = { schemaVersion, format: definition.format };
    if (value.length > MAX_DECODED_BYTES) return { ...known, problem: TOO_LARGE };
    const frame =
      registryId === undefined ? { length: 0, message: undefined } : frameOf(value, definition.format);
    if (!frame) return { ...known, problem: UNFIT };
    const key = `${schemaVersion} ${frame.message}`;
    if (!this.codecs.has(key)) {
      if (this.codecs.size >= MAX_CODECS) return this.crowded(entry);
      this.codecs.set(key, codecOf(definition, frame.message));
    }
    const codec = this.codecs.get(key);
    if (!codec) return { ...known, problem: 'its schema does not say how to decode it' };
    if (this.failureCount >= MAX_FAILURES)
      return { ...known, problem: `${MAX_FAILURES} values before it on this page could not be decoded` };
    return { ...known, ...this.outcomeOf(codec, value.subarray(frame.length)) };
  }

  private outcomeOf(codec: Codec, bytes: Buffer): Pick<DecodedValue, 'json' | 'problem'> {
    const tally = new Tally();
    try {
      const json = codec.decode(bytes, tally);
      this.partCount += tally.partCount;
      return { json };
    } catch (error) {
      const isTooLarge = hasCode(error, 'TOO_LARGE');
      this.failureCount++;
      // A format's own reader can give up before any part is counted here.
      this.partCount += isTooLarge ? MAX_VALUE_PARTS : tally.partCount;
      return { problem: isTooLarge ? TOO_LARGE : UNFIT };
    }
  }

  private crowded({ version }: HistoryEntry): DecodedValue {
    return { schemaVersion: version, problem: `one page is decoded by at most ${MAX_CODECS} schemas` };
  }
}
