import { GiB, KiB, MiB } from '@varve/runtime';
import { z } from 'zod';

type Units = ReadonlyMap<string, number>;

const unitsOf = (units: Record<string, number>): Units => new Map(Object.entries(units));
const TIME_UNITS = unitsOf({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 });
const SIZE_UNITS = unitsOf({
  ...{ b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12 },
  ...{ kib: KiB, mib: MiB, gib: GiB, tib: 1024 * GiB },
});

export interface Bounds {
  readonly min: number;
  readonly max?: number;
}

/** A whole number, given as one or as text, with or without one of `units`. */
function quantity(units: Units, expected: string, { min, max }: Bounds): z.ZodType<number> {
  return z.unknown().transform((given, context) => {
    const [, digits, unit] = /^\s*(-?\d+(?:\.\d+)?)\s*([a-z]*)\s*$/i.exec(scalarText(given)) ?? [];
    const scale = unit ? units.get(unit.toLowerCase()) : 1;
    const value = unit ? Math.round(Number(digits) * Number(scale)) : Number(digits);
    if (Number.isSafeInteger(value) && value >= min && value <= (max ?? value)) return value;
    const range = max === undefined ? `at least ${min}` : `from ${min} to ${max}`;
    context.addIssue({ code: 'custom', message: `use ${expected}, ${range}` });
    return z.NEVER;
  });
}

function scalarText(given: unknown): string {
  return typeof given === 'string' || typeof given === 'number' ? String(given) : '';
}

export const wholeNumber = (bounds: Bounds): z.ZodType<number> =>
  quantity(new Map(), 'a whole number', bounds);

export const durationMs = (bounds: Bounds): z.ZodType<number> =>
  quantity(TIME_UNITS, 'milliseconds or a time such as 30s or 7d', bounds);

export const sizeBytes = (bounds: Bounds): z.ZodType<number> =>
  quantity(SIZE_UNITS, 'bytes or a size such as 64MiB', bounds);

export const onOff: z.ZodType<boolean> = z.union([z.boolean(), z.stringbool()], {
  error: 'use true or false',
});
