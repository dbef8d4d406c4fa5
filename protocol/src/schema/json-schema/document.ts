import { malformed, tooLarge } from '../../format-errors.ts';
import { isObject, type JsonObject } from '../json.ts';
import { MAX_REFERENCE_DEPTH, MAX_TYPES } from '../limits.ts';
import { show } from '../wording.ts';

/** `true` admits every value, and `false` none. */
export type JsonSchema = JsonObject | boolean;

const TYPES = ['null', 'boolean', 'integer', 'number', 'string', 'array', 'object'];
const HOLD_SCHEMAS_BY_NAME = ['properties', 'patternProperties', 'dependentSchemas', 'definitions', '$defs'];
const HOLD_LISTS = ['allOf', 'anyOf', 'oneOf', 'prefixItems'];
const HOLD_ONE = [
  'items',
  'additionalItems',
  'unevaluatedItems',
  'contains',
  'additionalProperties',
  'unevaluatedProperties',
  'propertyNames',
  'not',
  'if',
  'then',
  'else',
];

/** A JSON Schema of any draft, in which every `$ref` is a pointer to a part of itself. */
export class JsonSchemaDocument {
  readonly root: JsonSchema;
  private readonly targets = new Map<string, JsonSchema>();

  /** Throws `FormatError` if it is no such thing. */
  constructor(json: unknown) {
    this.root = asSchema(json);
    // A pointer can lead to where no keyword does.
    const schemas = new Set([this.root]);
    for (const schema of schemas) {
      if (schemas.size > MAX_TYPES) throw tooLarge(`it has more than ${MAX_TYPES} subschemas`);
      if (typeof schema === 'boolean') continue;
      checkKeywords(schema);
      for (const inner of subschemasOf(schema)) schemas.add(inner);
      if (typeof schema.$ref === 'string') schemas.add(this.targetOf(schema.$ref));
    }
    for (const schema of schemas) this.resolve(schema);
  }

  /** Follows `$ref`. Keywords beside one are ignored, as draft 7 has it. */
  resolve(schema: unknown): JsonSchema {
    let found = asSchema(schema);
    for (let hops = 0; isObject(found) && typeof found.$ref === 'string'; hops++) {
      if (hops === MAX_REFERENCE_DEPTH) throw malformed(`its $ref ${show(found.$ref)} leads only to others`);
      found = this.targetOf(found.$ref);
    }
    return found;
  }

  private targetOf(reference: string): JsonSchema {
    const target = this.targets.get(reference) ?? asSchema(pointedAt(this.root, reference));
    this.targets.set(reference, target);
    return target;
  }
}

export function subschemasOf(schema: JsonObject): JsonSchema[] {
  const byName = HOLD_SCHEMAS_BY_NAME.flatMap((keyword) => Object.values(schema[keyword] ?? {}));
  const others = [...HOLD_LISTS, ...HOLD_ONE].flatMap((keyword) => schema[keyword] ?? []);
  // Draft 7 has both schemas and lists of names here.
  const dependents = Object.values(schema.dependencies ?? {}).filter((each) => !Array.isArray(each));
  return [...byName, ...dependents, ...others].map(asSchema);
}

/** Nothing if it does not say. */
export function typesOf({ type }: JsonObject): string[] | undefined {
  return type === undefined ? undefined : ([type].flat() as string[]);
}

export function alternativesOf({ anyOf, oneOf }: JsonObject): JsonSchema[] | undefined {
  return (anyOf ?? oneOf) as JsonSchema[] | undefined;
}

export function propertiesOf({ properties }: JsonObject): Map<string, JsonSchema> {
  return new Map(Object.entries((properties ?? {}) as Record<string, JsonSchema>));
}

export function requiredOf({ required }: JsonObject): string[] {
  return Array.isArray(required) ? required : [];
}

export function asSchema(json: unknown): JsonSchema {
  if (typeof json === 'boolean' || isObject(json)) return json;
  throw malformed(`${show(json)} stands where a JSON Schema should`);
}

function checkKeywords(schema: JsonObject): void {
  const stranger = typesOf(schema)?.find((type) => !TYPES.includes(type));
  if (stranger !== undefined) throw malformed(`it has the unknown type ${show(stranger)}`);
  for (const keyword of [...HOLD_LISTS, 'enum', 'required']) {
    if (keyword in schema && !Array.isArray(schema[keyword])) throw malformed(`its ${keyword} is no list`);
  }
  for (const keyword of HOLD_SCHEMAS_BY_NAME) {
    if (keyword in schema && !isObject(schema[keyword])) throw malformed(`its ${keyword} is no object`);
  }
}

function pointedAt(root: JsonSchema, reference: string): unknown {
  const [start, ...steps] = reference.split('/');
  let found: unknown = start === '#' ? root : undefined;
  for (const step of steps) {
    const key = unescaped(step);
    const holder = typeof found === 'object' && found !== null ? (found as JsonObject) : {};
    found = Object.hasOwn(holder, key) ? holder[key] : undefined;
  }
  if (found !== undefined) return found;
  throw malformed(`its $ref ${show(reference)} is no JSON pointer into itself or one of its references`);
}

function unescaped(step: string): string {
  try {
    return decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~');
  } catch {
    throw malformed(`a $ref has the badly escaped part ${show(step)}`);
  }
}
