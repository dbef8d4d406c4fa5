import { expect, it } from 'vitest';
import { parseSchema, readingObstacle } from '../src/schema/index.ts';
import { selfContained } from '../src/schema/registry/index.ts';
import { valueFormatOf } from '../src/table/index.ts';

const define = (json, references = {}) =>
  selfContained(
    'JSON',
    JSON.stringify(json),
    Object.entries(references).map(([name, definition]) => ({ name, definition })),
  );
const parse = (json, references) => parseSchema(define(json, references));
const obstacle = (reader, writer) =>
  readingObstacle({ schema: parse(reader), label: 'R' }, { schema: parse(writer), label: 'W' });
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const [INTEGER, NUMBER, STRING, NULL] = ['integer', 'number', 'string', 'null'].map((type) => ({ type }));
const CLOSED = { additionalProperties: false };
const tree = (value) => object({ value, children: { type: 'array', items: { $ref: '#' } } });
const outline = ({ kind, children }) => {
  if (kind === 'struct') return Object.fromEntries(children.map((child) => [child.name, outline(child)]));
  return children ? [kind, ...children.map(outline)] : kind;
};

it.each([
  ['a wider type', NUMBER, INTEGER, 'can be number in W'],
  ['null', { type: ['string', 'null'] }, STRING, 'can be null'],
  ['an alternative', { oneOf: [NULL, STRING] }, STRING, 'can be null'],
  ['more values', { enum: ['a', 'b'] }, { enum: ['a'] }, 'can be "b"'],
  ['a looser bound', { ...STRING, maxLength: 9 }, { ...STRING, maxLength: 3 }, 'can break maxLength 3'],
  ['no pattern', STRING, { ...STRING, pattern: '^a' }, 'can break pattern'],
  [
    'a property made optional',
    object({ a: STRING }),
    object({ a: STRING }, { required: ['a'] }),
    '"a" can be missing',
  ],
  [
    'a property more in a closed object',
    object({ a: STRING, b: STRING }, CLOSED),
    object({ a: STRING }, CLOSED),
    '"b" can be present',
  ],
  [
    'wider values of a map',
    object({}, { additionalProperties: NUMBER }),
    object({}, { additionalProperties: INTEGER }),
    '"*" can be number',
  ],
  ['a wider recursive type', tree(NUMBER), tree(INTEGER), '"value" can be number'],
  ['fewer parts', { allOf: [INTEGER] }, { allOf: [INTEGER, { minimum: 0 }] }, 'can break minimum 0'],
])('a schema with %s reads the other, and is not read by it', (_, wide, narrow, problem) => {
  expect(obstacle(wide, narrow)).toBeUndefined();
  expect(obstacle(narrow, wide)).toContain(problem);
});

it.each([
  ['prefixItems', (schema) => [schema]],
  ['items', (schema) => [schema]],
  ['patternProperties', (schema) => ({ '^a': schema })],
  ['not', (schema) => schema],
  ['dependencies', (schema) => ({ a: schema, b: ['a'] })],
])('compares what %s refers to', (keyword, holding) => {
  const schemaWith = (leaf, title) => ({
    title,
    [keyword]: holding({ $ref: '#/$defs/pair' }),
    $defs: { pair: object({ a: { $ref: '#/$defs/leaf' } }), leaf },
  });
  expect(obstacle(schemaWith(STRING, 'new'), schemaWith(STRING, 'old'))).toBeUndefined();
  expect(obstacle(schemaWith(INTEGER), schemaWith(STRING))).toContain(`break what ${keyword} refers to`);
});

it('meets no bound with one that is not a number', () => {
  expect(obstacle({ minimum: 0 }, { minimum: { valueOf: 1, toString: 1 } })).toContain('can break minimum');
});

it('lets an optional property join an open object, and null be spelt either way', () => {
  const before = object({ a: { type: ['string', 'null'] } });
  const after = object({ a: { anyOf: [STRING, NULL] }, b: INTEGER });
  expect([obstacle(before, after), obstacle(after, before)]).toEqual([undefined, undefined]);
});

it.each([
  [[], 'stands where a JSON Schema should'],
  [{ type: 'record' }, 'unknown type "record"'],
  [{ properties: { a: 3 } }, 'stands where'],
  [{ required: 'a' }, 'required is no list'],
  [{ $ref: '#' }, 'leads only to others'],
  [{ $ref: '#/constructor' }, 'is no JSON pointer'],
  [{ $ref: '#/%' }, 'badly escaped'],
  [{ $ref: 'elsewhere.json' }, 'is no JSON pointer'],
  [{ $id: 'a'.repeat(1025) }, '$id has more than 1024'],
  [{ anyOf: Array.from({ length: 10_001 }, () => ({})) }, 'more than 10000 subschemas'],
])('refuses bad schema %#', (json, problem) => {
  expect(() => parse(json)).toThrow(problem);
});

it('gives each type its column, through local and referenced pointers', () => {
  const place = define(object({ zip: { $ref: '#/definitions/zip' } }, { definitions: { zip: INTEGER } }));
  const properties = {
    home: { $ref: 'place.json' },
    zip: { $ref: 'https://example.com/place.json#/definitions/zip' },
    day: { ...STRING, format: 'date' },
    at: { oneOf: [NULL, { ...STRING, format: 'date-time' }] },
    sizes: { type: ['array', 'null'], items: NUMBER },
    flags: { type: 'object', additionalProperties: { type: 'boolean' } },
    either: { anyOf: [STRING, INTEGER] },
    parent: { $ref: '#' },
  };
  const schema = parse(object(properties, { $id: 'https://example.com/order.json' }), {
    'place.json': place,
  });
  expect(outline(valueFormatOf(schema).form)).toEqual({
    home: { zip: 'long' },
    zip: 'long',
    day: 'date',
    at: 'timestamptz',
    sizes: ['list', 'double'],
    flags: ['map', 'string', 'boolean'],
    either: 'string',
    parent: 'string',
  });
});
