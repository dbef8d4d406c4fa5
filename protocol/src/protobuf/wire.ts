/** A number whenever the value, read as signed, is a safe integer. A bigint only otherwise. */
export type Int64 = number | bigint;

export const VARINT = 0;
export const FIXED_64 = 1;
export const DELIMITED = 2;
export const FIXED_32 = 5;

export const TWO_TO_32 = 2 ** 32;
export const LONGEST_VARINT_BYTES = 10;

export function tagOf(fieldNumber: number, wireType: number): number {
  return (fieldNumber << 3) | wireType;
}
