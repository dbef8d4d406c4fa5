const NANOS_PER_SECOND = 1_000_000_000n;
const MS_PER_DAY = 86_400_000;
const JULIAN_DAY_OF_EPOCH = 2_440_588n;
const NANOS_PER_DAY = 86_400n * NANOS_PER_SECOND;

export const NANOS_PER = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n } as const;

export function dateText(days: number): string {
  return new Date(days * MS_PER_DAY).toISOString().slice(0, -'T00:00:00.000Z'.length);
}

/** With six decimals, or nine if the value needs them. */
export function timestampText(nanos: bigint): string {
  const fraction = ((nanos % NANOS_PER_SECOND) + NANOS_PER_SECOND) % NANOS_PER_SECOND;
  const seconds = Number((nanos - fraction) / NANOS_PER_SECOND);
  const whole = new Date(1000 * seconds).toISOString().slice(0, -'.000Z'.length);
  return `${whole}.${String(fraction).padStart(9, '0').replace(/000$/, '')}`;
}

export function timeText(nanos: bigint): string {
  return timestampText(nanos).slice('1970-01-01T'.length);
}

/** Hive's and old Spark's timestamp: a Julian day above the nanoseconds into it. */
export function nanosOfInt96(value: bigint): bigint {
  return ((value >> 64n) - JULIAN_DAY_OF_EPOCH) * NANOS_PER_DAY + BigInt.asUintN(64, value);
}
