import { tooLarge } from '../../format-errors.ts';
import { isObject, type JsonObject, parseJson } from '../json.ts';
import { MAX_JSON_DEPTH, MAX_NAME_LENGTH } from '../limits.ts';
import { show } from '../wording.ts';

const NAMED_KINDS: readonly unknown[] = ['record', 'error', 'enum', 'fixed'];

/** Defines each type that it takes from a reference where it first mentions it. What is malformed is left so. */
export function inlineAvro(source: string, references: readonly string[]): string {
  const offered = new Map<string, JsonObject>();
  for (const text of references) {
    for (const [name, type] of new Inliner(new Map()).typesDefinedIn(parseJson(text)))
      offered.set(name, type);
  }
  return JSON.stringify(new Inliner(offered).type(parseJson(source), '', 0));
}

class Inliner {
  /** By full name. Each states its namespace, so that it means the same anywhere. */
  private readonly defined = new Map<string, JsonObject>();

  constructor(private readonly offered: ReadonlyMap<string, JsonObject>) {}

  typesDefinedIn(json: unknown): ReadonlyMap<string, JsonObject> {
    this.type(json, '', 0);
    return this.defined;
  }

  type(json: unknown, namespace: string, depth: number): unknown {
    if (depth > MAX_JSON_DEPTH) throw tooLarge(`its references are nested more than ${MAX_JSON_DEPTH} deep`);
    const inner = (each: unknown): unknown => this.type(each, namespace, depth + 1);
    if (Array.isArray(json)) return json.map(inner);
    if (typeof json === 'string') return this.mention(json, namespace, depth);
    if (!isObject(json)) return json;
    if (NAMED_KINDS.includes(json.type)) return this.definition(json, namespace, depth);
    if (json.type === 'array') return { ...json, items: inner(json.items) };
    if (json.type === 'map') return { ...json, values: inner(json.values) };
    const mentioned = inner(json.type);
    return mentioned === json.type ? json : mentioned;
  }

  private mention(name: string, namespace: string, depth: number): unknown {
    for (const candidate of [fullName(name, namespace), name]) {
      if (this.defined.has(candidate)) return name;
      const offer = this.offered.get(candidate);
      if (offer) return this.definition(offer, namespace, depth + 1);
    }
    return name;
  }

  private definition(json: JsonObject, around: string, depth: number): unknown {
    if (typeof json.name !== 'string') return json;
    const name = fullName(json.name, typeof json.namespace === 'string' ? json.namespace : around);
    // Each type within repeats the namespace.
    if (name.length > MAX_NAME_LENGTH)
      throw tooLarge(`the full name of ${show(json.name)} has more than ${MAX_NAME_LENGTH} characters`);
    // Two references may both hold a third's types.
    if (this.defined.has(name) && this.offered.has(name)) return name;
    const namespace = name.slice(0, Math.max(0, name.lastIndexOf('.')));
    const placed = { ...json, namespace };
    this.defined.set(name, placed);
    if (!Array.isArray(json.fields)) return placed;
    const fields = json.fields.map((field: unknown) =>
      isObject(field) ? { ...field, type: this.type(field.type, namespace, depth + 1) } : field,
    );
    return { ...placed, fields };
  }
}

function fullName(name: string, namespace: string): string {
  return name.includes('.') || namespace === '' ? name : `${namespace}.${name}`;
}
