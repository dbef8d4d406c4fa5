import { FormatError } from '@varve/runtime';
import { type Kind, MAX_COLUMN_DEPTH, MAX_COLUMNS, type Shape } from './columns.ts';

/**
 * A shape, and how a decoder's values are taken apart by it and put together again. Neither function is given a null.
 * An opened leaf is its cell, a struct or a list is an array of its parts, and a map is an array of pairs. A long, a
 * decimal (unscaled) and a timestamp (in microseconds) are bigints, and a date is a number of days.
 */
export interface Form extends Shape {
  readonly children?: readonly Form[] | undefined;
  open(value: never): unknown;
  close(opened: never): unknown;
}

/** One schema's encoding of values. Its functions may throw anything. */
export interface ValueFormat {
  /** A struct. */
  readonly form: Form;
  decode(bytes: Buffer): unknown;
  /** Which of several ways of writing one value these bytes have, below `STYLE_COUNT`. */
  styleOf?(bytes: Buffer): number;
  /** @param closed makes the value, and is to be called once */
  encode(closed: () => unknown, style: number): Buffer;
}

export const STYLE_COUNT = 256;

const unchanged = (value: unknown): unknown => value;

export function leaf(kind: Kind, open: Form['open'] = unchanged, close: Form['close'] = unchanged): Form {
  return { name: '', kind, open, close };
}

export function branch(
  kind: 'struct' | 'list' | 'map',
  children: readonly Form[],
  open: Form['open'],
  close: Form['close'],
): Form {
  // Parquet has no empty group, so all that is kept of an empty struct is that it was there.
  if (children.length === 0)
    return leaf(
      'boolean',
      () => true,
      () => close([] as never),
    );
  return { name: '', kind, children, open, close };
}

export function named(name: string, form: Form, aliases?: readonly string[]): Form {
  return { ...form, name, aliases };
}

/** The form of a whole value. One that is no struct has the one field `data`. */
export function rootOf(form: Form): Form {
  if (form.kind === 'struct') return form;
  return branch(
    'struct',
    [named('data', form)],
    (value: unknown) => [value],
    ([value]: unknown[]) => value,
  );
}

export function unfit(problem: string): FormatError {
  return new FormatError('MALFORMED', problem);
}

export function intOf(value: unknown): number {
  if (typeof value === 'number' && (value | 0) === value) return value | 0;
  throw unfit('a value is no integer of 32 bits');
}

export function checkedLong(value: bigint): bigint {
  if (BigInt.asIntN(64, value) !== value) throw unfit('a number has over 64 bits');
  return value;
}

export function timestampForm(kind: Kind, microsPerUnit: bigint): Form {
  return leaf(
    kind,
    (units: bigint) => checkedLong(units * microsPerUnit),
    (micros: bigint) => micros / microsPerUnit,
  );
}

export function decimalForm(
  precision: number,
  scale: number,
  open: (value: never) => bigint,
  close: Form['close'],
): Form {
  const limit = 10n ** BigInt(precision);
  const checked = (value: never): bigint => {
    const unscaled = open(value);
    if (unscaled >= limit || unscaled <= -limit) throw unfit(`a decimal has over ${precision} digits`);
    return unscaled;
  };
  return { ...leaf('decimal', checked, close), precision, scale };
}

/** Keeps the unfolding of a schema finite: a type can contain itself, and each use of one makes columns of its own. */
export class Unfolding<Type> {
  private readonly path: Type[] = [];
  private count = 0;

  get depth(): number {
    return this.path.length;
  }

  /** Nothing if the type is within itself or too deep, and is to be kept whole in one column. */
  enter(type: Type, unfold: () => Form): Form | undefined {
    if (this.path.includes(type) || this.path.length >= MAX_COLUMN_DEPTH) return undefined;
    this.path.push(type);
    const form = unfold();
    this.path.pop();
    this.count += form.children?.length ?? 0;
    if (this.count > MAX_COLUMNS) throw new FormatError('TOO_LARGE', `it has over ${MAX_COLUMNS} columns`);
    return form;
  }
}
