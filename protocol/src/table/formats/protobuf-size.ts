import type { DescMessage } from '@bufbuild/protobuf';
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { Allowance, MAX_VALUE_CELLS } from '../allowance.ts';
import { MAX_COLUMNS } from '../columns.ts';

/** A message within another takes two bytes at the least. */
const ALWAYS_SMALL_BYTES = (2 * MAX_VALUE_CELLS) / MAX_COLUMNS;
const MAP_VALUE_NUMBER = 2;

/** Decoding gives every field of every message its default, so the fields are counted first. Throws `TOO_LARGE`. */
export function checkDecodedSize(type: DescMessage, bytes: Uint8Array): void {
  if (bytes.length > ALWAYS_SMALL_BYTES) countFields(type, bytes, new Allowance());
}

function countFields(type: DescMessage, bytes: Uint8Array, allowance: Allowance): void {
  allowance.spend(type.fields.length);
  forEachDelimited(bytes, (number, inner) => {
    const field = type.fields.find((each) => each.number === number);
    if (!field?.message) return;
    const { message } = field;
    if (field.fieldKind !== 'map') return countFields(message, inner, allowance);
    forEachDelimited(inner, (half, value) => {
      if (half === MAP_VALUE_NUMBER) countFields(message, value, allowance);
    });
  });
}

function forEachDelimited(bytes: Uint8Array, visit: (number: number, inner: Uint8Array) => void): void {
  const reader = new BinaryReader(bytes);
  while (reader.pos < reader.len) {
    const [number, wireType] = reader.tag();
    if (wireType === WireType.LengthDelimited) visit(number, reader.bytes());
    else reader.skip(wireType, number);
  }
}
