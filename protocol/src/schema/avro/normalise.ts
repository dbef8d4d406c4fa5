import { malformed, tooLarge } from '../../format-errors.ts';
import { isObject, type JsonObject } from '../json.ts';
import { MAX_NAME_LENGTH, MAX_NAMED_TYPES, MAX_TYPES } from '../limits.ts';
import { fieldPath, placeOf, show } from '../wording.ts';
import { type AvroNode, type AvroTree, type Field, isPrimitive, type NamedNode } from './tree.ts';

/** Wider than Avro's own rule, since Java's clients name types and fields after classes and their members. */
const NAME = /^[\p{L}_$][\p{L}\p{Nd}_$]*$/u;

interface Scope {
  readonly namespace: string;
  readonly path: string;
}

/** Spells out every name in full, and drops what has no meaning: documentation, and the long form of a primitive. */
export function normalise(json: unknown): AvroTree {
  const normaliser = new Normaliser();
  return { root: normaliser.node(json, { namespace: '', path: '' }), named: normaliser.named };
}

class Normaliser {
  readonly named = new Map<string, NamedNode>();
  private types = 0;

  node(json: unknown, scope: Scope): AvroNode {
    this.count(1);
    if (Array.isArray(json))
      return { kind: 'union', branches: json.map((branch) => this.node(branch, scope)) };
    if (typeof json === 'string') return this.mention(json, {}, scope);
    if (!isObject(json) || typeof json.type !== 'string') throw fault(scope, `has no type: ${show(json)}`);
    const { type, doc: _, ...rest } = json;
    if (type === 'record' || type === 'error' || type === 'enum' || type === 'fixed') {
      return this.definition(type, rest, scope);
    }
    if (type !== 'array' && type !== 'map') return this.mention(type, rest, scope);
    const { [type === 'array' ? 'items' : 'values']: element, ...attributes } = rest;
    return { kind: type, element: this.node(element, { ...scope, path: `${scope.path}[]` }), attributes };
  }

  private mention(name: string, attributes: JsonObject, scope: Scope): AvroNode {
    if (isPrimitive(name)) return { kind: name, attributes };
    const found = this.named.get(qualify(name, scope.namespace)) ?? this.named.get(name);
    if (!found) throw fault(scope, `has the unknown type ${show(name)}`);
    return { kind: 'reference', name: found.name };
  }

  private definition(type: string, json: JsonObject, scope: Scope): NamedNode {
    const { name: given, namespace, aliases, fields, symbols, size, ...attributes } = json;
    if (typeof given !== 'string') throw fault(scope, `is a nameless ${type}`);
    const name = qualify(given, typeof namespace === 'string' ? namespace : scope.namespace);
    if (name.length > MAX_NAME_LENGTH) throw badName(name, scope);
    for (const part of name.split('.')) checkName(part, scope);
    const inner = { ...scope, namespace: name.slice(0, Math.max(0, name.lastIndexOf('.'))) };
    const fullAliases = textsOf(aliases ?? [], 'aliases', scope).map((each) =>
      qualify(each, inner.namespace),
    );
    this.count(fullAliases.length);
    const naming = { name, aliases: fullAliases.sort(), attributes };

    if (type === 'fixed') return this.define({ kind: 'fixed', ...naming, size });
    if (type === 'enum') {
      const checked = textsOf(symbols, 'symbols', scope).map((symbol) => checkName(symbol, scope));
      return this.define({ kind: 'enum', ...naming, symbols: checked });
    }
    if (!Array.isArray(fields)) throw fault(scope, 'is a record with no list of fields');
    // It is defined before its fields, which may refer to it.
    const record = this.define({ kind: 'record', ...naming, fields: [] as Field[] });
    const names = new Set<string>();
    for (const each of fields) {
      const field = this.field(each, inner);
      if (names.has(field.name)) throw fault(scope, `has two fields named ${show(field.name)}`);
      names.add(field.name);
      record.fields.push(field);
    }
    return record;
  }

  private field(json: unknown, scope: Scope): Field {
    if (!isObject(json) || typeof json.name !== 'string') throw fault(scope, 'has a field with no name');
    const { name, type, aliases, doc: _, order = 'ascending', ...rest } = json;
    const inner = { ...scope, path: fieldPath(scope.path, checkName(name, scope)) };
    return {
      name,
      type: this.node(type, inner),
      aliases: textsOf(aliases ?? [], 'aliases', inner).toSorted(),
      attributes: { order, ...rest },
    };
  }

  private count(types: number): void {
    this.types += types;
    if (this.types > MAX_TYPES) throw tooLarge(`it uses types more than ${MAX_TYPES} times`);
  }

  private define<Node extends NamedNode>(node: Node): Node {
    if (this.named.size >= MAX_NAMED_TYPES) throw tooLarge(`it has more than ${MAX_NAMED_TYPES} named types`);
    this.named.set(node.name, node);
    return node;
  }
}

function qualify(name: string, namespace: string): string {
  if (name.startsWith('.')) return name.slice(1);
  return name.includes('.') || namespace === '' ? name : `${namespace}.${name}`;
}

function checkName(name: string, scope: Scope): string {
  if (name.length <= MAX_NAME_LENGTH && NAME.test(name)) return name;
  throw badName(name, scope);
}

function badName(name: string, scope: Scope): Error {
  const rule = `a name has 1 to ${MAX_NAME_LENGTH} letters, digits, _ or $, and no digit first`;
  return fault(scope, `has the invalid name ${show(name)}: ${rule}`);
}

function textsOf(json: unknown, what: string, scope: Scope): string[] {
  if (Array.isArray(json) && json.every((each) => typeof each === 'string')) return json;
  throw fault(scope, `needs a list of strings for its ${what}`);
}

function fault({ path }: Scope, problem: string): Error {
  return malformed(`${placeOf(path)} ${problem}`);
}
