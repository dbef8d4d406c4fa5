import { type Content, HARMLESS_BYTES, Reader, Sink } from '@varve/protocol/table';
import { asBuffer } from '@varve/runtime';
import { encodeEntries } from '../../block.ts';
import { type LogEntry, readEntry, storedBytesOf } from '../../entry.ts';
import { KEPT } from './envelope.ts';
import { LAYOUTS, type OpenedEntry } from './opened-entry.ts';

const LONGEST_HEAD_BYTES = 32;

/** An entry as the envelope has it. */
export interface Remnant {
  readonly entry: LogEntry;
  readonly kept: number;
  /** Among all those of its stretch. */
  readonly firstRow: number;
  readonly compression: string;
  /** Its size as its producer sent it, if it is too large to go uncompressed. */
  readonly formerBytes: number;
  readonly recipe: Buffer;
}

export function encodeRemnants(entries: readonly OpenedEntry[]): Buffer {
  return encodeEntries(
    entries.map((opened, index) => ({ ...opened.entry, payload: remnantOf(opened, entries[index - 1]) })),
  );
}

function remnantOf(
  { entry, kept, records, plain, ...opened }: OpenedEntry,
  previous: OpenedEntry | undefined,
): Buffer {
  const [recipe, compression] =
    kept === KEPT.verbatim ? [entry.payload, 'none'] : [opened.recipe, opened.compression];
  const sink = new Sink(LONGEST_HEAD_BYTES + recipe.length);
  sink.byte(kept);
  sink.unsigned(records.length);
  sink.signedLong(entry.bytesBefore - (previous?.entry.bytesBefore ?? 0));
  sink.unsigned(compression.length);
  sink.text(compression);
  sink.unsigned(plain.length > HARMLESS_BYTES ? entry.payload.length : 0);
  sink.all(recipe);
  return sink.written;
}

export function decodeRemnants(entries: Buffer): Remnant[] {
  const remnants: Remnant[] = [];
  let [firstRow, bytesBefore] = [0, 0];
  for (let at = 0; at < entries.length; ) {
    const entry = readEntry(entries, at, 0);
    at += storedBytesOf(entry);
    const reader = new Reader(entry.payload);
    const kept = reader.int8();
    const rowCount = reader.unsignedVarint();
    bytesBefore += reader.varlong();
    const compression = reader.text(reader.unsignedVarint());
    const formerBytes = reader.unsignedVarint();
    remnants.push({
      entry: { ...entry, bytesBefore },
      kept,
      firstRow,
      compression,
      formerBytes,
      recipe: reader.bytes(reader.remaining),
    });
    firstRow += rowCount;
  }
  return remnants;
}

/** Uncompressed, if it was split. @param contents those of the stretch's rows */
export function payloadOf({ entry, kept, firstRow, recipe }: Remnant, contents: readonly Content[]): Buffer {
  if (kept === KEPT.verbatim) return recipe;
  if (kept === KEPT.opaque) return asBuffer(contents[firstRow]?.value as Uint8Array);
  let row = firstRow;
  return LAYOUTS[entry.format].join(new Reader(recipe), entry, () => contents[row++] as Content);
}
