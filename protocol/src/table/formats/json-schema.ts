import { isObject, type JsonObject } from '../../schema/json.ts';
import {
  alternativesOf,
  type JsonSchemaDocument,
  propertiesOf,
  typesOf,
} from '../../schema/json-schema/document.ts';
import { type Form, named, Unfolding, type ValueFormat } from '../form.ts';
import { JsonForms } from './json.ts';

/** Of wrappers such as `anyOf: [null, …]` around one type. They can go round in a circle. */
const MAX_WRAPPERS = 8;

/** Whatever has no single type, null apart, is kept as JSON in one column. */
export function jsonSchemaFormat(document: JsonSchemaDocument): ValueFormat {
  const json = new JsonForms();
  const unfolding = new Unfolding<JsonObject>();

  function formOf(given: unknown): Form {
    const schema = unwrapped(document, given);
    if (!schema) return json.any();
    switch (soleTypeOf(schema)) {
      case 'object':
        return objectForm(schema);
      case 'array':
        return arrayForm(schema);
      case 'boolean':
        return json.boolean();
      case 'integer':
        return json.long();
      case 'number':
        return json.double();
      case 'string':
        if (schema.format === 'date') return json.date();
        return schema.format === 'date-time' ? json.dateTime() : json.string();
      default:
        return json.any();
    }
  }

  function objectForm(schema: JsonObject): Form {
    const { depth } = unfolding;
    const properties = [...propertiesOf(schema)];
    if (properties.length > 0) {
      const fields = (): Form[] => properties.map(([name, property]) => named(name, formOf(property)));
      return within(schema, () => json.object(fields(), depth));
    }
    const values = schema.additionalProperties;
    return isObject(values) ? within(schema, () => json.map(formOf(values), depth)) : json.any();
  }

  function arrayForm(schema: JsonObject): Form {
    const { depth } = unfolding;
    const { items = true, prefixItems } = schema;
    if (Array.isArray(items) || prefixItems) return json.any();
    return within(schema, () => json.array(formOf(items), depth));
  }

  function within(schema: JsonObject, unfold: () => Form): Form {
    return unfolding.enter(schema, unfold) ?? json.any();
  }

  return json.format(formOf(document.root));
}

/** The one schema that describes it when it is not null, if there is one. */
function unwrapped(document: JsonSchemaDocument, given: unknown): JsonObject | undefined {
  const isNull = (choice: unknown): boolean => {
    const resolved = document.resolve(choice);
    return isObject(resolved) && resolved.type === 'null';
  };
  let schema = document.resolve(given);
  for (let wrappers = 0; isObject(schema) && wrappers < MAX_WRAPPERS; wrappers++) {
    const inner = alternativesOf(schema) ?? (schema.allOf as unknown[] | undefined);
    if (!inner || schema.type !== undefined || schema.properties) return schema;
    const [only, ...others] = inner.filter((choice) => !isNull(choice));
    if (only === undefined || others.length > 0) return undefined;
    schema = document.resolve(only);
  }
  return undefined;
}

function soleTypeOf(schema: JsonObject): string | undefined {
  const [only, ...others] = (typesOf(schema) ?? impliedTypesOf(schema)).filter((type) => type !== 'null');
  return others.length === 0 ? only : undefined;
}

function impliedTypesOf({ properties, enum: values }: JsonObject): string[] {
  if (properties) return ['object'];
  const isText =
    Array.isArray(values) && values.every((value) => value === null || typeof value === 'string');
  return isText ? ['string'] : [];
}
