const TIME_UNITS = { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1 };
const SIZE_UNITS = { GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10, bytes: 1 };

export type Kind = 'number' | 'time' | 'size';

/** In the largest unit that leaves no fraction. */
export function amountOf(value: number, kind: Kind): string {
  const units = kind === 'time' ? TIME_UNITS : SIZE_UNITS;
  const [unit, scale] = Object.entries(units).find(([, each]) => value % each === 0) ?? ['', 1];
  return kind === 'number' || value <= 0
    ? value.toLocaleString('en')
    : `${(value / scale).toLocaleString('en')} ${unit}`;
}
