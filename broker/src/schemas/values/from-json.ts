import { DAY_MS } from '@varve/protocol/table';
import { FormatError } from '@varve/runtime';
import { LosslessNumber } from 'lossless-json';
import { z } from 'zod';
import { quote } from '../../catalog/names.ts';
import type { Tally } from './tally.ts';
import type { Form } from './to-json.ts';

const WHOLE = /^-?\d{1,19}$/;
const DECIMAL = /^(-?\d{1,38})(?:\.(\d{1,38}))?$/;
const NOT_FINITE = ['NaN', 'Infinity', '-Infinity'];
const BELOW_MILLIS = /\.\d{3}(\d{1,3})/;

const EXPECTED: Readonly<Record<Form['kind'], string>> = {
  boolean: 'true or false',
  int: 'a whole number of 32 bits',
  long: 'a whole number of 64 bits',
  float: 'a number',
  double: 'a number',
  decimal: 'a number within its precision and scale',
  string: 'a string',
  binary: 'base64',
  date: 'a date such as "2030-01-31"',
  timestamp: 'a time such as "2030-01-31T09:00:00"',
  timestamptz: 'a time such as "2030-01-31T09:00:00Z"',
  struct: 'an object',
  list: 'an array',
  map: 'an object',
};

/** The inverse of `jsonOfForm`, for what `lossless-json` has parsed. A refusal names the field. */
export function formOfJson(
  form: Form | undefined,
  json: unknown,
  tally: Tally,
  path: readonly string[] = [],
): unknown {
  tally.countPart();
  if (!form || json === null || json === undefined) return null;
  const opened = form.children ? partsOf(form, json, tally, path) : cellOf(form, json);
  const closed = opened === undefined ? undefined : form.close(opened as never);
  if (closed !== undefined) return closed;
  const place = path.length > 0 ? quote(path.join('.')) : 'it';
  const expected =
    form.kind === 'string' && opened !== undefined ? "one of its enum's symbols" : EXPECTED[form.kind];
  throw new FormatError('MALFORMED', `${place} must be ${expected}`);
}

function partsOf(
  { kind, children = [] }: Form,
  json: unknown,
  tally: Tally,
  path: readonly string[],
): unknown[] | undefined {
  const [first, second] = children;
  if (kind === 'list') {
    if (!Array.isArray(json)) return undefined;
    return json.map((element, index) => formOfJson(first, element, tally, [...path, String(index)]));
  }
  if (typeof json !== 'object' || Array.isArray(json) || json instanceof LosslessNumber) return undefined;
  const members = new Map(Object.entries(json as object));
  if (kind === 'map') {
    return [...members].map(([key, item]) => [
      formOfJson(first, keyOf(first, key), tally, [...path, key]),
      formOfJson(second, item, tally, [...path, key]),
    ]);
  }
  const names = new Set(children.map(({ name }) => name));
  const stray = [...members.keys()].find((name) => !names.has(name));
  if (stray !== undefined)
    throw new FormatError('MALFORMED', `it has no field ${quote([...path, stray].join('.'))}`);
  return children.map((child) => formOfJson(child, members.get(child.name), tally, [...path, child.name]));
}

/** JSON's keys are all strings, and Protobuf's need not be. */
function keyOf(form: Form | undefined, key: string): unknown {
  if (form?.kind === 'string') return key;
  if (/^-?(0|[1-9]\d*)$/.test(key)) return new LosslessNumber(key);
  return key === 'true' || key === 'false' ? key === 'true' : key;
}

/** Nothing if it is not of the form's kind. */
function cellOf({ kind, precision = 0, scale = 0 }: Form, json: unknown): unknown {
  const digits = json instanceof LosslessNumber ? json.value : '';
  switch (kind) {
    case 'boolean':
      return typeof json === 'boolean' ? json : undefined;
    case 'int':
      return wholeOf(digits, 32) === undefined ? undefined : Number(digits);
    case 'long':
      return wholeOf(digits, 64);
    case 'float':
    case 'double':
      if (digits !== '') return Number(digits);
      return NOT_FINITE.includes(json as string) ? Number(json) : undefined;
    case 'decimal':
      return unscaledOf(digits, precision, scale);
    case 'binary':
      return z.base64().safeParse(json).success ? Buffer.from(json as string, 'base64') : undefined;
    case 'date':
      return z.iso.date().safeParse(json).success ? Date.parse(json as string) / DAY_MS : undefined;
    case 'timestamp':
      return typeof json === 'string' ? microsOf(`${json}Z`) : undefined;
    case 'timestamptz':
      return typeof json === 'string' ? microsOf(json) : undefined;
    default:
      return typeof json === 'string' ? json : undefined;
  }
}

function wholeOf(digits: string, bits: number): bigint | undefined {
  const value = WHOLE.test(digits) ? BigInt(digits) : undefined;
  return value !== undefined && BigInt.asIntN(bits, value) === value ? value : undefined;
}

function unscaledOf(digits: string, precision: number, scale: number): bigint | undefined {
  const [, whole, fraction = ''] = DECIMAL.exec(digits) ?? [];
  if (whole === undefined || fraction.length > scale) return undefined;
  const unscaled = BigInt(whole + fraction.padEnd(scale, '0'));
  return String(unscaled).replace('-', '').length <= precision ? unscaled : undefined;
}

function microsOf(time: string): bigint | undefined {
  if (!z.iso.datetime({ offset: true }).safeParse(time).success) return undefined;
  const [, belowMillis = ''] = BELOW_MILLIS.exec(time) ?? [];
  return BigInt(Date.parse(time)) * 1000n + BigInt(belowMillis.padEnd(3, '0'));
}
