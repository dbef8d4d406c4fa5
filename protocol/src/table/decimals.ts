import { asBuffer } from '@varve/runtime';

/** Of big-endian bytes, as Avro, Parquet and Iceberg all keep decimals. */
export function fromTwosComplement(bytes: Uint8Array): bigint {
  const digits = asBuffer(bytes).toString('hex');
  return BigInt.asIntN(8 * bytes.length, BigInt(`0x0${digits}`));
}

/** @param length by default, the least that holds it */
export function toTwosComplement(value: bigint, length = leastBytesFor(value)): Buffer {
  return Buffer.from(
    BigInt.asUintN(8 * length, value)
      .toString(16)
      .padStart(2 * length, '0'),
    'hex',
  );
}

export function leastBytesFor(value: bigint): number {
  let length = 1;
  while (BigInt.asIntN(8 * length, value) !== value) length++;
  return length;
}

/** Of a decimal in any of the types that Parquet stores one as. */
export function unscaledOf(stored: unknown): bigint {
  return stored instanceof Uint8Array ? fromTwosComplement(stored) : BigInt(stored as number | bigint);
}

export function decimalText(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
