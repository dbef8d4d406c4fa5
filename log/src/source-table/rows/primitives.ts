import { decimalText, unscaledOf } from '@varve/protocol/table/terms';
import { asBuffer } from '@varve/runtime';
import type { SchemaElement } from 'hyparquet';
import { dateText, NANOS_PER, nanosOfInt96, timestampText, timeText } from './times.ts';

/** The JSON of a value as Parquet or Avro stores it. */
export type PrimitiveWriter = (value: unknown) => string;

const BYTES = ['BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'];
/** How Parquet may store each type. A column that has been widened has older files of the narrower one. */
const STORED_AS: Readonly<Record<string, readonly string[]>> = {
  boolean: ['BOOLEAN'],
  int: ['INT32'],
  long: ['INT32', 'INT64'],
  float: ['FLOAT'],
  double: ['FLOAT', 'DOUBLE'],
  decimal: ['INT32', 'INT64', ...BYTES],
  date: ['INT32'],
  time: ['INT32', 'INT64'],
  timestamp: ['INT64', 'INT96'],
  timestamptz: ['INT64', 'INT96'],
  string: ['BYTE_ARRAY'],
  uuid: ['FIXED_LEN_BYTE_ARRAY'],
  fixed: BYTES,
  binary: BYTES,
};
const FLOAT_DIGITS = { least: 6, most: 9 };

/**
 * Throws if the column cannot be of that type.
 * @param stored is missing for a partition value, which a manifest has just as Iceberg defines it
 */
export function primitiveWriter(type: string, stored?: SchemaElement): PrimitiveWriter {
  const [kind = '', , scale = '0'] = type.split(/\s*[(,)[\]]\s*/);
  if (!Object.hasOwn(STORED_AS, kind)) throw new Error(`the type ${type} is not supported`);
  if (stored && !fits(stored, kind, Number(scale)))
    throw new Error(`its column ${stored.name} does not hold the table's type ${type}`);
  const nanosOf = nanosReader(stored);
  switch (kind) {
    case 'boolean':
      return String;
    case 'int':
    case 'long':
      return isUnsigned(stored) ? unsignedText : String;
    case 'float':
      return (value) => numberText(shortestFloat(value as number));
    case 'double':
      return (value) => numberText(value as number);
    case 'decimal':
      return (value) => `"${decimalText(unscaledOf(value), Number(scale))}"`;
    case 'date':
      return (value) => `"${dateText(value as number)}"`;
    case 'time':
      return (value) => `"${timeText(nanosOf(value))}"`;
    case 'timestamp':
      return (value) => `"${timestampText(nanosOf(value))}"`;
    case 'timestamptz':
      return (value) => `"${timestampText(nanosOf(value))}+00:00"`;
    case 'string':
      return (value) => JSON.stringify(typeof value === 'string' ? value : bufferOf(value).toString());
    case 'uuid':
      return (value) => JSON.stringify(typeof value === 'string' ? value : uuidText(bufferOf(value)));
    default:
      return (value) => `"${bufferOf(value).toString('base64')}"`;
  }
}

function fits(stored: SchemaElement, kind: string, scale: number): boolean {
  const { logical_type: logical } = stored;
  const storedScale = logical?.type === 'DECIMAL' ? logical.scale : stored.scale;
  return STORED_AS[kind]?.includes(stored.type ?? '') === true && (storedScale ?? 0) === scale;
}

function isUnsigned(stored: SchemaElement | undefined): boolean {
  const logical = stored?.logical_type;
  return logical?.type === 'INTEGER'
    ? !logical.isSigned
    : stored?.converted_type?.startsWith('UINT') === true;
}

function unsignedText(value: unknown): string {
  return String(typeof value === 'bigint' ? BigInt.asUintN(64, value) : (value as number) >>> 0);
}

function nanosReader(stored: SchemaElement | undefined): (value: unknown) => bigint {
  if (stored?.type === 'INT96') return (value) => nanosOfInt96(value as bigint);
  const logical = stored?.logical_type;
  const legacyUnit = stored?.converted_type?.endsWith('_MILLIS') ? 'MILLIS' : 'MICROS';
  const unit = logical?.type === 'TIME' || logical?.type === 'TIMESTAMP' ? logical.unit : legacyUnit;
  return (value) => BigInt(value as bigint | number) * NANOS_PER[unit];
}

/** JSON has no number for NaN or the infinities, so they are strings. */
function numberText(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  return Object.is(value, -0) ? '-0.0' : String(value);
}

/** 0.1, and not the 0.10000000149011612 that it is as a double. */
function shortestFloat(value: number): number {
  if (value === 0) return value;
  for (let digits = FLOAT_DIGITS.least; digits <= FLOAT_DIGITS.most; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return value;
}

function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function bufferOf(value: unknown): Buffer {
  return asBuffer(value as Uint8Array);
}
