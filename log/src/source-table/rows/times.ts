const NANOS_PER_SECOND = 1_000_000_000;
const MS_PER_DAY = 86_400_000;
const JULIAN_DAY_OF_EPOCH = 2_440_588n;
const NANOS_PER_DAY = BigInt(86_400 * NANOS_PER_SECOND);
/** The calendar repeats after this long. */
const YEARS_PER_CYCLE = 400;
const DAYS_PER_CYCLE = 146_097;

export const NANOS_PER = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n } as const;

/** A year outside 0 to 9999 has a sign and at least six digits. */
export function dateText(days: number): string {
  // `Date` ends before Iceberg's types do, and engines store "infinity" as their last value.
  const cycles = Math.floor(days / DAYS_PER_CYCLE);
  const text = new Date((days - cycles * DAYS_PER_CYCLE) * MS_PER_DAY).toISOString();
  const year = Number(text.slice(0, 4)) + cycles * YEARS_PER_CYCLE;
  return yearText(year) + text.slice(4, '1970-01-01'.length);
}

/** With six decimals, or nine if the value needs them. */
export function timestampText(nanos: bigint): string {
  const intoDay = remainderOf(nanos, NANOS_PER_DAY);
  return `${dateText(Number((nanos - intoDay) / NANOS_PER_DAY))}T${timeText(intoDay)}`;
}

export function timeText(nanos: bigint): string {
  const intoDay = Number(remainderOf(nanos, NANOS_PER_DAY));
  const fraction = intoDay % NANOS_PER_SECOND;
  const seconds = (intoDay - fraction) / NANOS_PER_SECOND;
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const whole = parts.map((part) => String(part).padStart(2, '0')).join(':');
  return `${whole}.${String(fraction).padStart(9, '0').replace(/000$/, '')}`;
}

/** Hive's and old Spark's timestamp: a Julian day above the nanoseconds into it. */
export function nanosOfInt96(value: bigint): bigint {
  return ((value >> 64n) - JULIAN_DAY_OF_EPOCH) * NANOS_PER_DAY + BigInt.asUintN(64, value);
}

function yearText(year: number): string {
  if (year >= 0 && year <= 9999) return String(year).padStart(4, '0');
  return (year < 0 ? '-' : '+') + String(Math.abs(year)).padStart(6, '0');
}

function remainderOf(value: bigint, divisor: bigint): bigint {
  return ((value % divisor) + divisor) % divisor;
}
