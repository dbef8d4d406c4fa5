import type { Comparison } from '../comparison.ts';
import { isObject, type JsonObject } from '../json.ts';
import { textOf } from './constraints.ts';
import { type JsonSchemaDocument, subschemasOf } from './document.ts';

/** They hold schemas, and are compared only as text. So is `items` where it is a tuple. */
const COMPARED_AS_TEXT = [
  'not',
  'if',
  'then',
  'else',
  'contains',
  'prefixItems',
  'additionalItems',
  'unevaluatedItems',
  'patternProperties',
  'propertyNames',
  'unevaluatedProperties',
  'dependentSchemas',
  'dependencies',
];

export interface Sides {
  readonly reading: JsonSchemaDocument;
  readonly writing: JsonSchemaDocument;
  readonly budget: Comparison;
}

/** A keyword whose text is the same in both, but has a `$ref` to something that is not. */
export function keywordWithOtherReferent(
  reader: JsonObject,
  writer: JsonObject,
  sides: Sides,
): string | undefined {
  const keywords = Array.isArray(reader.items) ? [...COMPARED_AS_TEXT, 'items'] : COMPARED_AS_TEXT;
  return keywords
    .filter((keyword) => keyword in reader && textOf(reader[keyword]) === textOf(writer[keyword]))
    .find((keyword) => !refersAlike({ [keyword]: reader[keyword] }, sides));
}

function refersAlike(start: JsonObject, { reading, writing, budget }: Sides): boolean {
  const schemas = new Set([start]);
  for (const schema of schemas) {
    const inner = subschemasOf(schema);
    budget.spend(1 + inner.length);
    if (typeof schema.$ref === 'string') {
      const referent = reading.resolve(schema);
      if (textOf(referent) !== textOf(writing.resolve(schema))) return false;
      inner.push(referent);
    }
    for (const each of inner) if (isObject(each)) schemas.add(each);
  }
  return true;
}
