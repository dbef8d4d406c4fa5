import type { Sink } from '../../across/sink.ts';
import type { Reader } from '../../kafka/wire/reader.ts';

export interface Header {
  readonly name: string;
  readonly value: Uint8Array | null;
}

export const NO_HEADERS: readonly Header[] = [];

/** What a table's row has of a record. */
export interface Content {
  /** In milliseconds. */
  readonly timestamp: number | null;
  readonly key: Uint8Array | null;
  readonly headers: readonly Header[];
  readonly value: Uint8Array | null;
}

export interface SplitRecord extends Content {
  /** Its offset, less the first of its batch. */
  readonly index: number;
  readonly value: Buffer | null;
}

export interface Split {
  readonly records: readonly SplitRecord[];
  /** That of the schema that a Pulsar producer named. */
  readonly schemaVersion?: number | undefined;
}

/** Numbers that a batch's own are likely to be near. */
export interface BatchPlace {
  readonly firstOffset: number;
  readonly timestamp: number;
}

/** Why a batch's records cannot be seen. */
export type Opacity = 'encrypted' | 'chunk' | 'too large';

/**
 * How one protocol's batches become rows and a recipe, and how those become the batch again. Nothing here is trusted
 * to be exact: the caller joins what it has split, and compares. Every function throws only `FormatError`.
 */
export interface Layout {
  /** The same batch with no compression. */
  inflate(batch: Buffer, limitBytes: number): Promise<{ plain: Buffer; compression: string } | Opacity>;
  /** @param formerBytes its size before `inflate` */
  deflate(plain: Buffer, compression: string, formerBytes: number): Promise<Buffer>;
  /** The recipe is all that the records' contents do not say. */
  split(plain: Buffer, place: BatchPlace, recipe: Sink): Split;
  /** @param next gives each record's content in turn */
  join(recipe: Reader, place: BatchPlace, next: () => Content): Buffer;
}
