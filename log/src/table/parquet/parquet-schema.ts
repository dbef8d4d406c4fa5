import { type Column, cellKeyOf, type Kind, leastBytesFor } from '@varve/protocol/table/terms';
import type { SchemaElement } from 'hyparquet';

/**
 * The `footer` is what other engines see. Row groups are written and read under names that are safe as properties, and
 * with no annotation that would have the library round a value or reorder a map.
 */
export type Purpose = 'footer' | 'writing' | 'reading';

export interface Leaf {
  readonly column: Column;
  /** The column at the top that it is in. */
  readonly top: Column;
  readonly element: SchemaElement;
  readonly path: string[];
  readonly isRepeated: boolean;
}

export interface ParquetSchema {
  readonly elements: SchemaElement[];
  /** In the order of a row group's chunks. */
  readonly leaves: Leaf[];
}

type Description = Omit<SchemaElement, 'name'>;

const MICROS = { type: 'TIMESTAMP', unit: 'MICROS' } as const;
const LEAVES: Partial<Record<Kind, Description>> = {
  boolean: { type: 'BOOLEAN' },
  int: { type: 'INT32' },
  long: { type: 'INT64' },
  float: { type: 'FLOAT' },
  double: { type: 'DOUBLE' },
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } },
  binary: { type: 'BYTE_ARRAY' },
  date: { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
  timestamp: { type: 'INT64', logical_type: { ...MICROS, isAdjustedToUTC: false } },
  timestamptz: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logical_type: { ...MICROS, isAdjustedToUTC: true },
  },
};
const MOST_INT32_DIGITS = 9;
const MOST_INT64_DIGITS = 18;

export function parquetSchemaOf(columns: readonly Column[], purpose: Purpose): ParquetSchema {
  const elements: SchemaElement[] = [{ name: 'table', num_children: columns.length }];
  const leaves: Leaf[] = [];

  function add(column: Column, top: Column, above: string[], isRepeated: boolean, isField: boolean): void {
    const { kind, children, id, isRequired } = column;
    const name = isField && purpose !== 'footer' ? cellKeyOf(column) : column.storedName;
    const path = [...above, name];
    const common = { name, field_id: id, repetition_type: isRequired ? 'REQUIRED' : 'OPTIONAL' } as const;
    if (!children) {
      const element = { ...common, ...leafOf(column, purpose) };
      elements.push(element);
      leaves.push({ column, top, element, path, isRepeated });
      return;
    }
    if (kind === 'struct') {
      elements.push({ ...common, num_children: children.length });
      for (const child of children) add(child, top, path, isRepeated, true);
      return;
    }
    const [type, group] = kind === 'list' ? (['LIST', 'list'] as const) : (['MAP', 'key_value'] as const);
    const annotation =
      type === 'MAP' && purpose === 'reading' ? {} : { converted_type: type, logical_type: { type } };
    elements.push({ ...common, ...annotation, num_children: 1 });
    elements.push({ name: group, repetition_type: 'REPEATED', num_children: children.length });
    for (const child of children) add(child, top, [...path, group], true, false);
  }

  for (const column of columns) add(column, column, [], false, true);
  return { elements, leaves };
}

function leafOf(column: Column, purpose: Purpose): Description {
  const annotated = LEAVES[column.kind] ?? decimalOf(column);
  const needsAnnotation = column.kind === 'string' || (column.kind === 'decimal' && purpose === 'writing');
  if (purpose === 'footer' || needsAnnotation) return annotated;
  const { converted_type: _, logical_type: __, ...physical } = annotated;
  return physical;
}

function decimalOf({ precision = 0, scale = 0 }: Column): Description {
  const decimal = {
    converted_type: 'DECIMAL',
    logical_type: { type: 'DECIMAL', precision, scale },
    precision,
    scale,
  } as const;
  if (precision <= MOST_INT64_DIGITS)
    return { ...decimal, type: precision <= MOST_INT32_DIGITS ? 'INT32' : 'INT64' };
  return {
    ...decimal,
    type: 'FIXED_LEN_BYTE_ARRAY',
    type_length: leastBytesFor(10n ** BigInt(precision) - 1n),
  };
}
