import avsc from 'avsc';
import type { AvroNode, AvroTree, NamedNode } from '../../schema/avro/tree.ts';
import { unfit } from '../form.ts';

/** Items of no size are legal, but no real value has many. */
const MAX_EMPTY_ITEMS = 1024;

const BIG_LONG = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(value: bigint): Buffer {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64LE(value);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (one: bigint, other: bigint) => Number(one - other),
});

/** avsc believes an array's count, and reads on past the end of its input. This is told of each item, and stops it. */
class ItemCounter extends avsc.types.LogicalType {
  static left = 0;

  protected override _fromValue(item: unknown): unknown {
    if (--ItemCounter.left < 0) throw unfit('an array has more items than bytes');
    return (item as { item: unknown }).item;
  }

  protected override _toValue(item: unknown): unknown {
    return { item };
  }
}

/**
 * A schema as avsc is shown it, which reads and writes the same bytes. No name of a user's reaches the code that avsc
 * generates: a record's fields are `f0`, `f1` and so on, an enum's symbols `s0`, `s1` and so on, and a map is an array of `{ f0, f1 }`,
 * which also keeps its order. A long is a bigint, and a union's value is wrapped in `branchKeyOf` its branch.
 */
export class AvroTypes {
  private readonly numbers = new Map<string, number>();
  private readonly registry: Record<string, avsc.Type> = { long: BIG_LONG };
  private readonly mapBranches = new Map<AvroNode, string>();
  private anonymousCount = 0;
  readonly root: avsc.Type;

  constructor(private readonly tree: AvroTree) {
    const options = { wrapUnions: true, registry: this.registry, logicalTypes: { counted: ItemCounter } };
    this.root = avsc.Type.forSchema(this.outline(tree.root) as avsc.Schema, options);
  }

  static decode(type: avsc.Type, bytes: Buffer): unknown {
    ItemCounter.left = bytes.length + MAX_EMPTY_ITEMS;
    return type.fromBuffer(bytes);
  }

  resolve(node: AvroNode): Exclude<AvroNode, { kind: 'reference' }> {
    return node.kind === 'reference' ? (this.tree.named.get(node.name) as NamedNode) : node;
  }

  typeOf({ name }: NamedNode): avsc.Type {
    return this.registry[this.standInFor(name)] as avsc.Type;
  }

  branchKeyOf(node: AvroNode): string {
    if ('name' in node) return this.standInFor(node.name);
    return node.kind === 'map' ? (this.mapBranches.get(node) as string) : node.kind;
  }

  private standInFor(name: string): string {
    if (!this.numbers.has(name)) this.numbers.set(name, this.numbers.size);
    return `Named${this.numbers.get(name)}`;
  }

  private outline(node: AvroNode): unknown {
    switch (node.kind) {
      case 'union':
        return node.branches.map((branch) => this.branchOf(branch));
      case 'array':
        return this.arrayOf(this.outline(node.element));
      case 'map':
        return this.arrayOf(this.recordOf(['string', this.outline(node.element)]));
      case 'reference':
        return this.standInFor(node.name);
      case 'fixed':
        return { type: 'fixed', name: this.standInFor(node.name), size: node.size };
      case 'enum':
        return {
          type: 'enum',
          name: this.standInFor(node.name),
          symbols: node.symbols.map((_, at) => `s${at}`),
        };
      case 'record': {
        const name = this.standInFor(node.name);
        return this.recordOf(
          node.fields.map(({ type }) => this.outline(type)),
          name,
        );
      }
      default:
        return node.kind;
    }
  }

  /** A union may have both an array and a map, so there a map is within a record. */
  private branchOf(node: AvroNode): unknown {
    if (node.kind !== 'map') return this.outline(node);
    const name = `Anonymous${this.anonymousCount++}`;
    this.mapBranches.set(node, name);
    return this.recordOf([this.outline(node)], name);
  }

  private recordOf(types: readonly unknown[], name = `Anonymous${this.anonymousCount++}`): object {
    return { type: 'record', name, fields: types.map((type, index) => ({ name: `f${index}`, type })) };
  }

  private arrayOf(type: unknown): object {
    const name = `Anonymous${this.anonymousCount++}`;
    return {
      type: 'array',
      items: { type: 'record', name, logicalType: 'counted', fields: [{ name: 'item', type }] },
    };
  }
}
