import { invariant } from '@varve/runtime';
import { Comparison, type Roles } from '../comparison.ts';
import { fieldPath, placeOf, show } from '../wording.ts';
import {
  type AvroNode,
  type AvroTree,
  type AvroType,
  type EnumNode,
  type NamedNode,
  type RecordNode,
  shortName,
} from './tree.ts';

/** By the writer's type: the others that can read it. */
const PROMOTIONS: Partial<Record<AvroType['kind'], readonly AvroType['kind'][]>> = {
  int: ['long', 'float', 'double'],
  long: ['float', 'double'],
  float: ['double'],
  string: ['bytes'],
  bytes: ['string'],
};

export interface AvroRoles extends Roles {
  /** Whether a reader can take a symbol that it does not know, as one of Protobuf's encoding can. */
  readonly openEnums: boolean;
}

/** Avro's schema resolution. As in Java, a record's name matters only in choosing among a union's records. */
export function avroObstacle(reader: AvroTree, writer: AvroTree, roles: AvroRoles): string | undefined {
  const resolution = new Resolution(reader, writer, roles);
  resolution.queue(reader.root, writer.root, roles.path);
  return resolution.comparison.firstObstacle();
}

class Resolution {
  readonly comparison = new Comparison();

  constructor(
    private readonly readers: AvroTree,
    private readonly writers: AvroTree,
    private readonly roles: AvroRoles,
  ) {}

  queue(reader: AvroNode, writer: AvroNode, path: string): void {
    this.comparison.add(() => this.compare(typeOf(reader, this.readers), typeOf(writer, this.writers), path));
  }

  private compare(declared: AvroType, writer: AvroType, path: string): string | undefined {
    if (writer.kind === 'union') {
      for (const branch of writer.branches) this.queue(declared, branch, path);
      return undefined;
    }
    const reader = this.branchFor(declared, writer);
    if (!reader) {
      const written = `${this.describe(writer, this.writers)} in ${this.roles.writer}`;
      return `${placeOf(path)} can be ${written}, but is ${this.describe(declared, this.readers)} in ${this.roles.reader}`;
    }
    if ('element' in reader && 'element' in writer) this.queue(reader.element, writer.element, `${path}[]`);
    if (!('name' in reader) || !this.comparison.isFirstMeeting(reader, writer)) return undefined;
    if (reader.kind === 'record' && writer.kind === 'record')
      return this.compareRecords(reader, writer, path);
    if (reader.kind === 'enum' && writer.kind === 'enum') return this.compareEnums(reader, writer, path);
    return undefined;
  }

  /** The reader's type that takes the writer's. A type that is no union is its own only branch. */
  private branchFor(reader: AvroType, writer: AvroType): AvroType | undefined {
    const branches =
      reader.kind === 'union' ? reader.branches.map((node) => typeOf(node, this.readers)) : [reader];
    this.comparison.spend(branches.length);
    const alike = branches.filter(
      (branch) => branch.kind === writer.kind && sizeOf(branch) === sizeOf(writer),
    );
    if (!('name' in writer)) {
      return alike[0] ?? branches.find((branch) => PROMOTIONS[writer.kind]?.includes(branch.kind));
    }
    const named = alike.filter((branch) => 'name' in branch);
    const namesake =
      named.find(({ name }) => name === writer.name) ?? named.find((each) => answersTo(each, writer));
    return namesake ?? (writer.kind === 'record' && named.length === 1 ? named[0] : undefined);
  }

  private compareRecords(reader: RecordNode, writer: RecordNode, path: string): string | undefined {
    this.comparison.spend(reader.fields.length + writer.fields.length);
    const written = new Map(writer.fields.map((field) => [field.name, field]));
    for (const field of reader.fields) {
      this.comparison.spend(field.aliases.length);
      const inner = fieldPath(path, field.name);
      const source = [field.name, ...field.aliases].map((name) => written.get(name)).find(Boolean);
      if (source) this.queue(field.type, source.type, inner);
      else if (!('default' in field.attributes)) {
        return `${placeOf(inner)} is missing from ${this.roles.writer}, and has no default in ${this.roles.reader}`;
      }
    }
    return undefined;
  }

  private compareEnums(reader: EnumNode, writer: EnumNode, path: string): string | undefined {
    if (this.roles.openEnums || typeof reader.attributes.default === 'string') return undefined;
    this.comparison.spend(reader.symbols.length + writer.symbols.length);
    const known = new Set(reader.symbols);
    const unknown = writer.symbols.find((symbol) => !known.has(symbol));
    if (unknown === undefined) return undefined;
    const lack = `the enum in ${this.roles.reader} has neither that symbol nor a default`;
    return `${placeOf(path)} can be ${show(unknown)} in ${this.roles.writer}, and ${lack}`;
  }

  private describe(node: AvroNode, tree: AvroTree): string {
    const type = typeOf(node, tree);
    if (type.kind === 'union') {
      const shown = type.branches.slice(0, 8).map((branch) => this.describe(branch, tree));
      return [...shown, ...(type.branches.length > shown.length ? ['…'] : [])].join(' or ');
    }
    if (type.kind === 'fixed') return `fixed ${show(type.name)} of ${type.size} bytes`;
    return 'name' in type ? `${type.kind} ${show(type.name)}` : type.kind;
  }
}

function typeOf(node: AvroNode, tree: AvroTree): AvroType {
  if (node.kind !== 'reference') return node;
  const type = tree.named.get(node.name);
  invariant(type, 'a reference names a type of its own schema');
  return type;
}

function sizeOf(type: AvroType): unknown {
  return type.kind === 'fixed' ? type.size : undefined;
}

function answersTo(reader: NamedNode, writer: NamedNode): boolean {
  return shortName(reader.name) === shortName(writer.name) || reader.aliases.includes(writer.name);
}
