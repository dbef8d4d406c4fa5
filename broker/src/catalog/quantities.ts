import { GiB, KiB, MiB } from '@varve/runtime';
import { z } from 'zod';

/** What a unit stands for, if it is one. */
type ScaleOf = (unit: string) => number | undefined;

const TIME_UNITS = new Map(Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }));
const SIZE_UNITS = new Map(
  Object.entries({
    b: 1,
    kb: 1e3,
    mb: 1e6,
    gb: 1e9,
    tb: 1e12,
    kib: KiB,
    mib: MiB,
    gib: GiB,
    tib: 1024 * GiB,
    ki: KiB,
    mi: MiB,
    gi: GiB,
    ti: 1024 * GiB,
  }),
);

/** Whoever writes `6M` may mean months, and would lose their data after six minutes. */
const timeScale: ScaleOf = (unit) => (unit === 'M' ? undefined : TIME_UNITS.get(unit.toLowerCase()));
const sizeScale: ScaleOf = (unit) => SIZE_UNITS.get(unit.toLowerCase());
const noScale: ScaleOf = () => undefined;

const WHOLE = /^-?\d+$/;
const DECIMAL = /^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i;
const WITH_UNIT = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/i;

export interface Bounds {
  readonly min: number;
  readonly max?: number;
}

/** What each quantity takes, for the manual. */
export const quantityBounds = z.registry<Bounds & { readonly kind: 'number' | 'time' | 'size' }>();

/** A whole number, given as one or as text, with or without a unit. */
function quantity(scaleOf: ScaleOf, expected: string, { min, max }: Bounds): z.ZodType<number> {
  return z.unknown().transform((given, context) => {
    const isScalar = typeof given === 'string' || typeof given === 'number';
    const value = isScalar ? amountOf(String(given).trim(), scaleOf) : Number.NaN;
    if (Number.isSafeInteger(value) && value >= min && value <= (max ?? value)) return value;
    const range = max === undefined ? `at least ${min}` : `from ${min} to ${max}`;
    context.addIssue({ code: 'custom', message: `use ${expected}, ${range}` });
    return z.NEVER;
  });
}

/** A fraction needs a unit, since `60.000` is sixty thousand in much of the world. */
function amountOf(text: string, scaleOf: ScaleOf): number {
  if (WHOLE.test(text)) return Number(text);
  const [, digits, unit = ''] = WITH_UNIT.exec(text) ?? [];
  const exact = Number(digits) * Number(scaleOf(unit));
  // Zero has a meaning of its own, such as "keep nothing", so nothing else may round to it.
  return exact > 0 && exact < 1 ? Number.NaN : Math.round(exact);
}

export const wholeNumber = (bounds: Bounds): z.ZodType<number> =>
  quantity(noScale, 'a whole number', bounds).register(quantityBounds, { ...bounds, kind: 'number' });

export const durationMs = (bounds: Bounds): z.ZodType<number> =>
  quantity(timeScale, 'milliseconds or a time such as 30s or 7d', bounds).register(quantityBounds, {
    ...bounds,
    kind: 'time',
  });

export const sizeBytes = (bounds: Bounds): z.ZodType<number> =>
  quantity(sizeScale, 'bytes or a size such as 64MiB', bounds).register(quantityBounds, {
    ...bounds,
    kind: 'size',
  });

export const fraction: z.ZodType<number> = z.unknown().transform((given, context) => {
  const text = typeof given === 'string' || typeof given === 'number' ? String(given).trim() : '';
  if (DECIMAL.test(text) && Number(text) <= 1) return Number(text);
  context.addIssue({ code: 'custom', message: 'use a number from 0 to 1, such as 0.5' });
  return z.NEVER;
});

export const onOff: z.ZodType<boolean> = z.union([z.boolean(), z.stringbool()], {
  error: 'use true or false',
});
