import type { DataPageHeader, DataPageHeaderV2 } from 'hyparquet/src/types.js';

// hyparquet trusts a page. It follows a run of levels or indexes to any length, and V8 then ends the whole process.

export const MAX_PAGE_VALUES = 2 ** 24;
const LENGTH_BYTES = 4;
const MAX_VARINT_BYTES = 5;

export interface Levels {
  readonly maxRepetition: number;
  readonly maxDefinition: number;
}

/** @param page is unpacked */
export function checkFirstKind(
  page: Buffer,
  header: DataPageHeader,
  levels: Levels,
  isBoolean: boolean,
): void {
  let rest = page;
  for (const most of [levels.maxRepetition, levels.maxDefinition]) {
    if (most === 0) continue;
    checkRuns(rest.subarray(LENGTH_BYTES), widthOf(most), header.num_values);
    rest = rest.subarray(LENGTH_BYTES + rest.readUInt32LE());
  }
  checkValues(rest, header, isBoolean);
}

/** @param page is unpacked */
export function checkSecondKind(page: Buffer, header: DataPageHeaderV2, levels: Levels): void {
  const { maxRepetition, maxDefinition } = levels;
  const definitions = page.subarray(header.repetition_levels_byte_length);
  if (maxRepetition > 0) checkRuns(page, widthOf(maxRepetition), header.num_values);
  if (maxDefinition > 0) checkRuns(definitions, widthOf(maxDefinition), header.num_values);
  const values = definitions.subarray(maxDefinition > 0 ? header.definition_levels_byte_length : 0);
  checkValues(values, header, header.encoding === 'RLE');
}

function checkValues(values: Buffer, header: DataPageHeader | DataPageHeaderV2, isBoolean: boolean): void {
  const { encoding, num_values: count } = header;
  if (encoding !== 'RLE' && !encoding.endsWith('_DICTIONARY')) return;
  if (isBoolean) checkRuns(values.subarray(LENGTH_BYTES), 1, count);
  else checkRuns(values.subarray(1), values[0] ?? 0, count);
}

/** A run's header is its length, and a last bit that is set if it is bit-packed, in eights. */
function checkRuns(bytes: Buffer, width: number, count: number): void {
  for (let at = 0, seen = 0; seen < count && at < bytes.length; ) {
    let header = 0;
    for (let size = 0, hasMore = true; hasMore; size++) {
      if (size === MAX_VARINT_BYTES) throw damaged();
      const byte = bytes[at++] ?? 0;
      header += (byte & 0x7f) * 2 ** (7 * size);
      hasMore = byte >= 0x80;
    }
    const [length, isPacked] = [Math.floor(header / 2), header % 2 === 1];
    seen += isPacked ? 8 * length : length;
    if (seen > MAX_PAGE_VALUES) throw damaged();
    // hyparquet reads a byte even of a run that has none.
    at += isPacked ? Math.max(length * width, 1) : Math.ceil(width / 8);
  }
}

function widthOf(level: number): number {
  return 32 - Math.clz32(level);
}

function damaged(): Error {
  return new Error('a page is damaged: it has a run longer than itself');
}
