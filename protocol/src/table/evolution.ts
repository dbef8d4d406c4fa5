import { type Column, type Columns, DAY_COLUMN, type Kind, MAX_COLUMNS, type Shape } from './columns.ts';

const WIDER: Partial<Record<Kind, Kind>> = { int: 'long', float: 'double' };

/**
 * The columns after a schema's fields have joined them, by the changes that Iceberg allows: adding, renaming and widening.
 * A field whose type changes in any other way gets another column. Nothing if there would be too many.
 */
export function evolved({ columns, lastId }: Columns, fields: readonly Shape[]): Columns | undefined {
  const ids = { lastId };
  const grown = withFields(columns, fields, ids);
  return ids.lastId <= MAX_COLUMNS ? { columns: grown, lastId: ids.lastId } : undefined;
}

/** Each field's column, if it has one. Stored files are read by this rule, so it must never change. */
export function columnsFor(fields: readonly Shape[], columns: readonly Column[]): (Column | undefined)[] {
  const free = new Set(columns);
  const present = new Set(fields.map(({ name }) => name));
  const take = (field: Shape, names: readonly string[]): Column | undefined => {
    // A column that has been renamed belongs to the newest of its names that this schema has.
    const isKnown = (column: Column): boolean => {
      const newest = column.fields.findLast((name) => names.includes(name) || present.has(name));
      return newest !== undefined && names.includes(newest);
    };
    const column = [...free].find((each) => isKnown(each) && canShare(each, field));
    if (column) free.delete(column);
    return column;
  };
  const byName = fields.map((field) => take(field, [field.name]));
  return fields.map((field, index) => byName[index] ?? take(field, field.aliases ?? []));
}

function canShare(column: Column, shape: Shape): boolean {
  if (column.kind !== shape.kind)
    return WIDER[column.kind] === shape.kind || WIDER[shape.kind] === column.kind;
  if (column.kind === 'struct') return true;
  const children = column.children ?? [];
  return (
    column.scale === shape.scale &&
    children.every((child, at) => canShare(child, shape.children?.[at] as Shape))
  );
}

type Ids = { lastId: number };

function withFields(columns: readonly Column[], fields: readonly Shape[], ids: Ids): Column[] {
  const grown = [...columns];
  const matches = columnsFor(fields, columns);
  for (const [index, field] of fields.entries()) {
    const match = matches[index];
    const others = grown.filter((column) => column !== match);
    if (!match) {
      grown.push(widened(newColumn(field, freeName(field.name, others), ids), field, ids));
      continue;
    }
    const isRenamed = !match.fields.includes(field.name);
    const naming = isRenamed && { name: freeName(field.name, others), fields: [...match.fields, field.name] };
    grown[grown.indexOf(match)] = { ...widened(match, field, ids), ...naming };
  }
  return grown;
}

function newColumn({ name: field, kind, precision, scale }: Shape, name: string, ids: Ids): Column {
  return { id: ++ids.lastId, name, storedName: name, fields: [field], kind, precision, scale };
}

function widened(column: Column, shape: Shape, ids: Ids): Column {
  const { kind, precision = 0, children = [] } = shape;
  if (kind === 'struct') return { ...column, children: withFields(column.children ?? [], children, ids) };
  if (kind === 'decimal') return { ...column, precision: Math.max(column.precision ?? 0, precision) };
  if (kind !== 'list' && kind !== 'map') return WIDER[column.kind] === kind ? { ...column, kind } : column;
  const names = kind === 'list' ? ['element'] : ['key', 'value'];
  const parts = names.map((name, at) => {
    const child = children[at] as Shape;
    const part = column.children?.[at] ?? { ...newColumn(child, name, ids), isRequired: name === 'key' };
    return widened(part, child, ids);
  });
  return { ...column, children: parts };
}

/** Engines differ on whether case matters, so no two names differ only in that. */
function freeName(wanted: string, others: readonly Column[]): string {
  const hasName = (column: Column, name: string): boolean =>
    [column.name, column.storedName].some((each) => each.toLowerCase() === name.toLowerCase());
  const own = others.filter(({ fields }) => fields.length === 0);
  const isDay = own.length > 0 && wanted.toLowerCase() === DAY_COLUMN;
  const isReserved = isDay || own.some((column) => hasName(column, wanted));
  const base = isReserved || wanted === '' ? `value_${wanted}` : wanted;
  for (let number = 1; ; number++) {
    const name = number === 1 ? base : `${base}_${number}`;
    if (!others.some((column) => hasName(column, name))) return name;
  }
}
