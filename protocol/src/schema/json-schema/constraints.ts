import { canonicalJson, type JsonObject } from '../json.ts';
import { show } from '../wording.ts';
import { typesOf } from './document.ts';

interface Keywords {
  readonly lower: readonly string[];
  readonly upper: readonly string[];
  /** No two different values of these are compared. */
  readonly exact: readonly string[];
}

const NUMERIC: Keywords = {
  lower: ['minimum', 'exclusiveMinimum'],
  upper: ['maximum', 'exclusiveMaximum'],
  exact: ['multipleOf'],
};
const BY_TYPE: Record<string, Keywords> = {
  integer: NUMERIC,
  number: NUMERIC,
  string: { lower: ['minLength'], upper: ['maxLength'], exact: ['pattern', 'format'] },
  array: {
    lower: ['minItems', 'minContains'],
    upper: ['maxItems', 'maxContains'],
    exact: ['uniqueItems', 'contains', 'prefixItems', 'additionalItems', 'unevaluatedItems'],
  },
  object: {
    lower: ['minProperties'],
    upper: ['maxProperties'],
    exact: [
      'patternProperties',
      'propertyNames',
      'unevaluatedProperties',
      'dependencies',
      'dependentRequired',
      'dependentSchemas',
    ],
  },
};
const EXACT_FOR_ANY_TYPE = ['not', 'if', 'then', 'else'];

/** One large keyword can be compared with thousands of alternatives. */
const texts = new WeakMap<object, string>();

/** Equal for equal values. */
export function textOf(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const text = texts.get(value) ?? canonicalJson(value);
  texts.set(value, text);
  return text;
}

export function canBe(schema: JsonObject, type: string): boolean {
  return typesOf(schema)?.includes(type) ?? true;
}

/** What the writer allows of a value itself and the reader does not, as words that follow "can". */
export function unmetConstraint(reader: JsonObject, writer: JsonObject): string | undefined {
  return unmetType(reader, writer) ?? unmetValues(reader, writer) ?? unmetKeyword(reader, writer);
}

function unmetType(reader: JsonObject, writer: JsonObject): string | undefined {
  if (reader.type === undefined) return undefined;
  const written = typesOf(writer) ?? valuesOf(writer)?.map(typeOfValue) ?? ['of any type'];
  const unread = written.find(
    (type) => !canBe(reader, type) && !(type === 'integer' && canBe(reader, 'number')),
  );
  return unread && `be ${unread}`;
}

function unmetValues(reader: JsonObject, writer: JsonObject): string | undefined {
  const read = valuesOf(reader);
  if (!read) return undefined;
  const written = valuesOf(writer);
  if (!written) return 'have any value';
  const known = new Set(read.map(textOf));
  const unread = written.find((value) => !known.has(textOf(value)));
  return unread === undefined ? undefined : `be ${show(unread)}`;
}

function unmetKeyword(reader: JsonObject, writer: JsonObject): string | undefined {
  const differs = (keyword: string): boolean =>
    keyword in reader && textOf(reader[keyword]) !== textOf(writer[keyword]);
  const unmet = EXACT_FOR_ANY_TYPE.filter(differs);
  for (const [type, { lower, upper, exact }] of Object.entries(BY_TYPE)) {
    if (!canBe(writer, type)) continue;
    unmet.push(
      ...lower.filter(
        (keyword) => differs(keyword) && !(boundOf(writer[keyword]) >= boundOf(reader[keyword])),
      ),
      ...upper.filter(
        (keyword) => differs(keyword) && !(boundOf(writer[keyword]) <= boundOf(reader[keyword])),
      ),
      ...exact.filter(differs),
    );
  }
  const [keyword] = unmet;
  return keyword && `break ${keyword} ${show(reader[keyword])}`;
}

/** Draft 4 has booleans for some. Nothing else compares with any bound. */
function boundOf(value: unknown): number {
  return typeof value === 'number' || typeof value === 'boolean' ? Number(value) : Number.NaN;
}

function valuesOf(schema: JsonObject): unknown[] | undefined {
  return 'const' in schema ? [schema.const] : (schema.enum as unknown[] | undefined);
}

function typeOfValue(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  return Number.isInteger(value) ? 'integer' : typeof value;
}
