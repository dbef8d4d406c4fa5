import prettyBytes from 'pretty-bytes';

export const NONE = '–';

const TIME_UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 });
const SIZE_UNITS = Object.entries({ TiB: 2 ** 40, GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10 });
const BRIEF = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

export function whole(count: number | undefined): string {
  return count === undefined ? NONE : Math.round(count).toLocaleString('en-US');
}

/** Such as 12.3K. */
export function brief(amount: number): string {
  return BRIEF.format(Math.round(100 * amount) / 100);
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function size(bytes: number | undefined): string {
  return bytes === undefined ? NONE : prettyBytes(Math.round(bytes), { binary: true });
}

/** In powers of ten, as a chart's ticks are. */
export function sizeRate(bytesPerSecond: number): string {
  return `${prettyBytes(Math.round(bytesPerSecond))}/s`;
}

export function messageRate(perSecond: number | undefined): string {
  return perSecond === undefined ? NONE : `${brief(perSecond)} msg/s`;
}

/** Roughly. */
export function duration(ms: number): string {
  const [unit, scale] = TIME_UNITS.find(([, least]) => ms >= least) ?? ['s', 1000];
  return `${Number((ms / scale).toFixed(ms < 10 * scale ? 1 : 0))}${unit}`;
}

export function ago(time: string | undefined): string {
  return time === undefined ? NONE : `${duration(Math.max(0, Date.now() - Date.parse(time)))} ago`;
}

/** To the second, in the browser's time zone. */
export function moment(time: string): string {
  // Swedish writes dates as ISO 8601 does.
  return new Date(time).toLocaleString('sv-SE');
}

/** Exact, and in a form that `varve topic set` takes. */
export function settingValue(name: string, value: number | string | boolean): string {
  if (typeof value !== 'number' || value <= 0) return String(value);
  const sizeUnits = name.endsWith('.bytes') ? SIZE_UNITS : [];
  const units = name.endsWith('.ms') ? TIME_UNITS : sizeUnits;
  const [unit, scale] = units.find(([, each]) => value % each === 0) ?? ['', 1];
  return `${value / scale}${unit}`;
}
