import { FormatError } from '@varve/runtime';
import type { AvroNode, AvroTree } from '../../schema/avro/tree.ts';
import { MAX_COLUMNS } from '../columns.ts';

/**
 * The most fields that one record is decoded to, with those of the records directly in it. No byte need stand for them,
 * and they double with each level that uses a type twice. Throws `TOO_LARGE` if a table could not have so many.
 */
export function widestRecordIn({ named }: AvroTree): number {
  const widths = new Map<string, number>();

  function widthOf(node: AvroNode): number {
    const type = node.kind === 'reference' ? named.get(node.name) : node;
    if (type?.kind !== 'record') return 0;
    if (!widths.has(type.name)) {
      // No value fits a record that is directly within itself.
      widths.set(type.name, Number.POSITIVE_INFINITY);
      widths.set(
        type.name,
        type.fields.reduce((sum, field) => sum + 1 + widthOf(field.type), 0),
      );
    }
    return widths.get(type.name) as number;
  }

  const widest = Math.max(0, ...[...named.values()].map(widthOf));
  if (widest > MAX_COLUMNS) throw new FormatError('TOO_LARGE', `it has over ${MAX_COLUMNS} columns`);
  return widest;
}
