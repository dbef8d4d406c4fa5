import avsc from 'avsc';
import type { AvroNode, AvroTree, NamedNode } from '../../schema/avro/tree.ts';
import { MAX_VALUE_CELLS, tooManyCells } from '../allowance.ts';
import { unfit } from '../form.ts';
import { widestRecordIn } from './avro-width.ts';

/** Items of no size are legal, but no real value has many. */
const MAX_EMPTY_ITEMS = 1024;
/** A field may take no bytes. Each item is reckoned to have all those of its schema, so this is far above the limit on cells. */
const MAX_DECODED_FIELDS = 16 * MAX_VALUE_CELLS;
/** avsc's own way gives each value memory of its own, which costs more than encoding it does. */
const scratch = Buffer.allocUnsafeSlow(4096);

const BIG_LONG = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(value: bigint | number): Buffer {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64LE(BigInt(value));
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint' || typeof value === 'number',
  compare: (one: bigint, other: bigint) => Number(one - other),
});

/** avsc believes an array's count, and reads on past the end of its input. This is told of each item, and stops it. */
class ItemCounter extends avsc.types.LogicalType {
  static left = 0;
  static isLimitedByCells = false;

  protected override _fromValue(item: unknown): unknown {
    if (--ItemCounter.left >= 0) return (item as { item: unknown }).item;
    throw ItemCounter.isLimitedByCells ? tooManyCells() : unfit('an array has more items than bytes');
  }

  protected override _toValue(item: unknown): unknown {
    return { item };
  }
}

/**
 * A schema as avsc is shown it, which reads and writes the same bytes. No name of a user's reaches the code that avsc
 * generates: a record's fields are `f0`, `f1` and so on, an enum's symbols `s0`, `s1` and so on, and a map is an array of `{ f0, f1 }`,
 * which also keeps its order. A long is a number or a bigint, and a union's value is wrapped in `branchKeyOf` its branch.
 */
export class AvroTypes {
  private readonly numbers = new Map<string, number>();
  private readonly mapBranches = new Map<AvroNode, string>();
  private anonymousCount = 0;
  private readonly schema: avsc.Schema;
  private registry: Record<string, avsc.Type> = {};
  private root: avsc.Type;
  private hasBigLongs = false;
  private fieldCount = 0;
  private readonly mostItems: number;

  constructor(private readonly tree: AvroTree) {
    this.schema = this.outline(tree.root) as avsc.Schema;
    this.root = this.compile();
    const fieldsPerItem = Math.max(this.fieldCount, widestRecordIn(tree));
    this.mostItems = Math.min(MAX_VALUE_CELLS, MAX_DECODED_FIELDS / fieldsPerItem);
  }

  /** @param node by default the root */
  decode(bytes: Buffer, node?: NamedNode): unknown {
    const possibleItems = bytes.length + MAX_EMPTY_ITEMS;
    ItemCounter.isLimitedByCells = possibleItems > this.mostItems;
    ItemCounter.left = Math.min(possibleItems, this.mostItems);
    try {
      return this.typeOf(node).fromBuffer(bytes);
    } catch (error) {
      if (!this.takeBigLongs()) throw error;
      return this.decode(bytes, node);
    }
  }

  encode(value: unknown, node?: NamedNode): Buffer {
    try {
      const type = this.typeOf(node);
      const end = type.encode(value, scratch, 0);
      if (end < 0) return type.toBuffer(value);
      const bytes = Buffer.allocUnsafe(end);
      scratch.copy(bytes, 0, 0, end);
      return bytes;
    } catch (error) {
      if (!this.takeBigLongs()) throw error;
      return this.encode(value, node);
    }
  }

  resolve(node: AvroNode): Exclude<AvroNode, { kind: 'reference' }> {
    return node.kind === 'reference' ? (this.tree.named.get(node.name) as NamedNode) : node;
  }

  branchKeyOf(node: AvroNode): string {
    if ('name' in node) return this.standInFor(node.name);
    return node.kind === 'map' ? (this.mapBranches.get(node) as string) : node.kind;
  }

  private typeOf(node: NamedNode | undefined): avsc.Type {
    return node ? (this.registry[this.standInFor(node.name)] as avsc.Type) : this.root;
  }

  /** avsc's own longs are far quicker, and fail beyond 52 bits. False if the others are in use already. */
  private takeBigLongs(): boolean {
    if (this.hasBigLongs) return false;
    this.hasBigLongs = true;
    this.registry = { long: BIG_LONG };
    this.root = this.compile();
    return true;
  }

  private compile(): avsc.Type {
    return avsc.Type.forSchema(this.schema, {
      wrapUnions: true,
      registry: this.registry,
      logicalTypes: { counted: ItemCounter },
    });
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
    this.fieldCount += types.length;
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
