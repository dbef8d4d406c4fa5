import { tooLarge } from '../../format-errors.ts';
import { isObject, parseJson } from '../json.ts';
import { asSchema, type JsonSchema, subschemasOf } from '../json-schema/document.ts';
import { MAX_NAME_LENGTH } from '../limits.ts';

/** Stands in for the address of a schema that has none, so that relative names can be compared. */
const NO_ADDRESS = 'schema:/';

/** Puts each reference among the schema's `$defs`, and points every `$ref` there. One that needs no change gets none. */
export function bundleJsonSchema(source: string, references: ReadonlyMap<string, string>): string {
  const root = asSchema(parseJson(source));
  if (!isObject(root)) return source;
  const id = typeof root.$id === 'string' ? root.$id.replace(/#$/, '') : '';
  // It is parsed again for each `$ref`.
  if (id.length > MAX_NAME_LENGTH) throw tooLarge(`its $id has more than ${MAX_NAME_LENGTH} characters`);
  const base = absolute(id, NO_ADDRESS);
  const pointers = new Map([[base, '#']]);
  const bundled: Record<string, JsonSchema> = {};
  for (const [index, [name, text]] of [...references].entries()) {
    const key = `varve-reference-${index}`;
    const schema = asSchema(parseJson(text));
    redirect(schema, (local) => `#/$defs/${key}${local.slice(1)}`);
    bundled[key] = schema;
    pointers.set(absolute(name, base), `#/$defs/${key}`);
  }
  const isRedirected = redirect(root, (reference) => {
    const [address = '', fragment = ''] = reference.split('#', 2);
    const pointer = address === '' ? undefined : pointers.get(absolute(address, base));
    return pointer === undefined ? reference : `${pointer}${fragment}`;
  });
  if (!isRedirected) return source;
  return JSON.stringify({ ...root, $defs: { ...(root.$defs as object | undefined), ...bundled } });
}

/** Changes the schema in place. True if any `$ref` is now another. */
function redirect(schema: JsonSchema, targetOf: (reference: string) => string): boolean {
  if (!isObject(schema)) return false;
  const { $ref: before } = schema;
  if (typeof before === 'string') Object.assign(schema, { $ref: targetOf(before) });
  const changes = subschemasOf(schema).map((inner) => redirect(inner, targetOf));
  return schema.$ref !== before || changes.includes(true);
}

function absolute(address: string, base: string): string {
  return URL.canParse(address, base) ? new URL(address, base).href : address;
}
