import { asBuffer } from '@varve/runtime';
import {
  type AvroNode,
  type AvroTree,
  type AvroType,
  type RecordNode,
  shortName,
} from '../../schema/avro/tree.ts';
import { fromTwosComplement, toTwosComplement } from '../decimals.ts';
import {
  branch,
  decimalForm,
  type Form,
  intOf,
  leaf,
  named,
  rootOf,
  timestampForm,
  Unfolding,
  type ValueFormat,
} from '../form.ts';
import { logicalTypeOf } from './avro-logical.ts';
import { AvroTypes } from './avro-types.ts';

type Fields = Record<string, unknown>;

const SMALL_LONG = 2n ** 51n;

export function avroFormat(tree: AvroTree): ValueFormat {
  const types = new AvroTypes(tree);
  return {
    form: rootOf(new AvroForms(types).of(tree.root)),
    decode: (bytes) => types.decode(bytes),
    encode: (closed) => types.encode(closed()),
  };
}

class AvroForms {
  private readonly unfolding = new Unfolding<AvroType>();

  constructor(private readonly types: AvroTypes) {}

  of(node: AvroNode): Form {
    const type = this.types.resolve(node);
    const logical = logicalTypeOf(type);
    if (logical?.kind === 'date') return leaf('date', intOf);
    if (logical && logical.kind !== 'decimal')
      return overLong(timestampForm(logical.kind, logical.microsPerUnit));
    if (logical) {
      const length = type.kind === 'fixed' ? Number(type.size) : undefined;
      const close = (unscaled: bigint): Buffer => toTwosComplement(unscaled, length);
      return decimalForm(logical.precision, logical.scale, fromTwosComplement, close);
    }
    switch (type.kind) {
      case 'record':
        return this.unfolding.enter(type, () => this.record(type)) ?? this.encoded(type);
      case 'union':
        return this.union(type.branches);
      case 'array':
        return branch(
          'list',
          [this.of(type.element)],
          (items) => items,
          (items) => items,
        );
      case 'map':
        return this.map(this.of(type.element));
      case 'enum':
        return enumForm(type.symbols);
      case 'bytes':
      case 'fixed':
        return leaf('binary', undefined, asBuffer);
      case 'int':
        // avsc reads an int as it does a long.
        return leaf('int', intOf);
      case 'long':
        return overLong(leaf('long'));
      case 'null':
        return leaf('boolean');
      default:
        return leaf(type.kind);
    }
  }

  private record({ fields }: RecordNode): Form {
    const keys = fields.map((_, index) => `f${index}`);
    const close = (parts: unknown[]): Fields => {
      const record: Fields = {};
      for (let index = 0; index < keys.length; index++) record[keys[index] as string] = parts[index];
      return record;
    };
    const children = fields.map(({ name, type, aliases }) => named(name, this.of(type), aliases));
    return branch('struct', children, (record: Fields) => keys.map((key) => record[key]), close);
  }

  /** In Avro's own encoding. */
  private encoded(node: RecordNode): Form {
    const { types } = this;
    return leaf(
      'binary',
      (record) => types.encode(record, node),
      (bytes) => types.decode(asBuffer(bytes), node),
    );
  }

  private map(values: Form): Form {
    return branch(
      'map',
      [leaf('string'), values],
      (entries: Fields[]) => entries.map(({ f0, f1 }) => [f0, f1]),
      (pairs: unknown[][]) => pairs.map(([f0, f1]) => ({ f0, f1 })),
    );
  }

  /** With one type besides null it is that type, and with more a struct that has a field for each. */
  private union(branches: readonly AvroNode[]): Form {
    const members = branches.filter(({ kind }) => kind !== 'null');
    const forms = members.map((member) => this.member(member));
    if (forms.length <= 1) return forms[0] ?? leaf('boolean');
    const keys = members.map((member) => this.types.branchKeyOf(member));
    return branch(
      'struct',
      forms,
      (wrapped: Fields) => keys.map((key) => (wrapped[key] === undefined ? null : wrapped)),
      (parts: unknown[]) => parts.find((part) => part !== null),
    );
  }

  private member(node: AvroNode): Form {
    const key = this.types.branchKeyOf(node);
    const { open, close, ...shape } = this.of(node);
    const isMap = node.kind === 'map';
    return {
      ...shape,
      name: 'name' in node ? shortName(node.name) : node.kind,
      open: (wrapped: Record<string, Fields>) => open((isMap ? wrapped[key]?.f0 : wrapped[key]) as never),
      close: (opened) => ({ [key]: isMap ? { f0: close(opened) } : close(opened) }),
    };
  }
}

/** Of a form that takes and gives bigints. */
function overLong({ kind, open, close }: Form): Form {
  const narrowed = (value: bigint): number | bigint =>
    value < SMALL_LONG && value > -SMALL_LONG ? Number(value) : value;
  return leaf(
    kind,
    (value: number | bigint) => open(BigInt(value) as never),
    (cell) => narrowed(close(cell) as bigint),
  );
}

function enumForm(symbols: readonly string[]): Form {
  const byStandIn = new Map(symbols.map((symbol, index) => [`s${index}`, symbol]));
  const standIns = new Map(symbols.map((symbol, index) => [symbol, `s${index}`]));
  return leaf(
    'string',
    (standIn: string) => byStandIn.get(standIn),
    (symbol: string) => standIns.get(symbol),
  );
}
