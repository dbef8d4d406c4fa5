import type { AvroType } from '../../schema/avro/tree.ts';
import { type Kind, MAX_DECIMAL_DIGITS } from '../columns.ts';

export type LogicalType =
  | { readonly kind: 'date' }
  | { readonly kind: Extract<Kind, 'timestamp' | 'timestamptz'>; readonly microsPerUnit: bigint }
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number };

const TIMESTAMPS = new Map<unknown, LogicalType>([
  ['timestamp-millis', { kind: 'timestamptz', microsPerUnit: 1000n }],
  ['timestamp-micros', { kind: 'timestamptz', microsPerUnit: 1n }],
  ['local-timestamp-millis', { kind: 'timestamp', microsPerUnit: 1000n }],
  ['local-timestamp-micros', { kind: 'timestamp', microsPerUnit: 1n }],
]);

/** Nothing for one that is invalid, or that a table has no type for. It is then its underlying type. */
export function logicalTypeOf(type: AvroType): LogicalType | undefined {
  if (type.kind === 'union') return undefined;
  const { logicalType, precision, scale = 0 } = type.attributes;
  if (type.kind === 'long') return TIMESTAMPS.get(logicalType);
  if (type.kind === 'int' && logicalType === 'date') return { kind: 'date' };
  const isDecimal = logicalType === 'decimal' && (type.kind === 'bytes' || type.kind === 'fixed');
  const isValid = isWithin(precision, 1, MAX_DECIMAL_DIGITS) && isWithin(scale, 0, precision);
  return isDecimal && isValid ? { kind: 'decimal', precision, scale } : undefined;
}

function isWithin(value: unknown, least: number, most: number): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most;
}
