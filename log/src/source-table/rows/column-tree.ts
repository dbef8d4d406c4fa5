import type { SchemaElement, SchemaTree } from 'hyparquet';

/** A node of a file's schema, with the levels by which Parquet tells nulls and lists. */
export interface Column {
  readonly element: SchemaElement;
  readonly children: readonly Column[];
  readonly schemaPath: SchemaTree[];
  /** The least definition level at which it is present. */
  readonly definition: number;
  /** How many lists it is in, itself included. */
  readonly repetition: number;
}

export function columnTreeOf(tree: SchemaTree, parent?: Omit<Column, 'children'>): Column {
  const { element } = tree;
  const column = {
    element,
    schemaPath: [...(parent?.schemaPath ?? []), tree],
    definition: parent ? parent.definition + Number(element.repetition_type !== 'REQUIRED') : 0,
    repetition: parent ? parent.repetition + Number(element.repetition_type === 'REPEATED') : 0,
  };
  return { ...column, children: tree.children.map((child) => columnTreeOf(child, column)) };
}

/** In the order of a row group's chunks. */
export function leavesOf(column: Column): Column[] {
  return column.children.length === 0 ? [column] : column.children.flatMap(leavesOf);
}
