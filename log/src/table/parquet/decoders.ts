import { parseSchema, type SchemaDefinition } from '@varve/protocol/schema';
import {
  Allowance,
  type Column,
  type Columns,
  evolved,
  type Frame,
  frameOf,
  RowBinding,
  registryIdOf,
  tabledMessagesOf,
  type ValueFormat,
  valueFormatOf,
} from '@varve/protocol/table';
import { hasCode } from '@varve/runtime';
import { comesBack } from './comes-back.ts';
import type { TopicSchema } from './plan.ts';

/** For one file. Values that name messages at random must not each cost the parsing of a schema. */
const MAX_FRAMES = 2000;
const MAX_JSON_SCHEMAS_TRIED = 16;
const JSON_OPENINGS = Buffer.from('{[ \n\u00ef', 'latin1');

/** A schema, and what comes before the encoding of each value. */
export interface Framing {
  readonly definition: SchemaDefinition;
  /** In hexadecimal. */
  readonly prefix: string;
  /** Which of a Protobuf file's messages the prefix names. */
  readonly message?: readonly number[] | undefined;
}

export type Undecoded = 'no schema' | 'unsupported schema' | 'does not fit its schema' | 'too large';

export interface Decoded {
  /** In the order of the decoder's `keys`. */
  readonly cells: unknown[];
  /** How many cells its lists and maps have. */
  readonly repeatedCount: number;
  readonly style: number;
}

export function columnsAfter(columns: Columns, { definition }: TopicSchema): Columns {
  const schema = unlessRefused(() => parseSchema(definition));
  if (!schema) return columns;
  let after = columns;
  for (const message of tabledMessagesOf(schema)) {
    const format = unlessRefused(() => valueFormatOf(schema, message));
    after = evolved(after, format?.form.children ?? []) ?? after;
  }
  return after;
}

function unlessRefused<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Turns values of one framing into cells, and back. */
export class Decoder {
  /** Those of the columns that it fills. */
  readonly keys: readonly string[];
  /** Set once one of its values has not come back exactly. Each is then tried before it is written. */
  isDoubted = false;
  private readonly prefix: Buffer;

  private constructor(
    readonly framing: Framing,
    private readonly format: ValueFormat,
    private readonly binding: RowBinding,
  ) {
    this.prefix = Buffer.from(framing.prefix, 'hex');
    this.keys = binding.keys;
  }

  /** Nothing if the schema has no columns. */
  static of(framing: Framing, columns: readonly Column[]): Decoder | undefined {
    const format = unlessRefused(() => valueFormatOf(parseSchema(framing.definition), framing.message));
    const binding = format && RowBinding.of(format.form, columns);
    return format && binding && new Decoder(framing, format, binding);
  }

  decode(value: Buffer): Decoded | Undecoded {
    const { format, prefix } = this;
    const bytes = prefix.length > 0 ? value.subarray(prefix.length) : value;
    const allowance = new Allowance();
    try {
      const cells = this.binding.cellsOf(format.decode(bytes), allowance);
      return { cells, repeatedCount: allowance.spent, style: format.styleOf?.(bytes) ?? 0 };
    } catch (error) {
      return hasCode(error, 'TOO_LARGE') ? 'too large' : 'does not fit its schema';
    }
  }

  /** Infinite if its cells make the value again exactly, or else how many of them it fills. Negative if it does not fit. */
  fitnessFor(value: Buffer): number {
    const decoded = this.decode(value);
    if (typeof decoded === 'string') return -1;
    const columns = decoded.cells.map((cell) => [cell]);
    if (comesBack(() => this.encode(columns, 0, decoded.style), value)) return Number.POSITIVE_INFINITY;
    return decoded.cells.filter((cell) => cell !== null).length;
  }

  /** @param columns in the order of `keys` */
  encode(columns: readonly ArrayLike<unknown>[], row: number, style: number): Buffer {
    const bytes = this.format.encode(() => this.binding.valueAt(columns, row), style);
    return this.prefix.length > 0 ? Buffer.concat([this.prefix, bytes]) : bytes;
  }
}

/** Finds the schema that each of a topic's values was written under. */
export class Decoders {
  private readonly byVersion: ReadonlyMap<number, TopicSchema>;
  private readonly byRegistryId: ReadonlyMap<number | undefined, TopicSchema>;
  /** Newest first. */
  private readonly forJson: readonly TopicSchema[];
  private readonly bare = new Map<TopicSchema, Decoder | Undecoded>();
  /** By `Frame.key`. */
  private readonly framed = new Map<Frame['key'], Decoder | Undecoded>();

  constructor(
    private readonly schemas: readonly TopicSchema[],
    private readonly columns: readonly Column[],
  ) {
    this.byVersion = new Map(schemas.map((schema) => [schema.version, schema]));
    this.byRegistryId = new Map(schemas.map((schema) => [schema.registryId, schema]));
    const forJson = schemas.filter(({ definition }) => definition.format.startsWith('json'));
    this.forJson = forJson.slice(-MAX_JSON_SCHEMAS_TRIED).reverse();
  }

  /** Nothing on a topic that has no schema, or whose schema is plain bytes. */
  for(value: Buffer, schemaVersion: number | undefined): Decoder | Undecoded | undefined {
    const latest = this.schemas.at(-1);
    if (!latest) return undefined;
    const id = schemaVersion === undefined ? registryIdOf(value) : undefined;
    const schema = id === undefined ? this.byVersion.get(schemaVersion ?? -1) : this.byRegistryId.get(id);
    if ((schema ?? latest).definition.format === 'bytes') return undefined;
    if (schema) return id === undefined ? this.bareDecoder(schema) : this.framedDecoder(schema, value);
    // Only JSON says enough of itself to be tried with no word from its producer.
    const isJson = schemaVersion === undefined && JSON_OPENINGS.includes(value[0] ?? 0);
    return isJson ? this.fittestFor(value) : 'no schema';
  }

  /** Not simply the latest, or rewriting a file would empty the columns of fields that have since been removed. */
  private fittestFor(value: Buffer): Decoder | Undecoded {
    const [latest] = this.forJson;
    if (!latest) return 'no schema';
    let best = { decoder: this.bareDecoder(latest), fitness: -1 };
    if (this.forJson.length === 1) return best.decoder;
    for (const schema of this.forJson) {
      const decoder = this.bareDecoder(schema);
      const fitness = typeof decoder === 'string' ? -1 : decoder.fitnessFor(value);
      if (fitness === Number.POSITIVE_INFINITY) return decoder;
      if (fitness > best.fitness) best = { decoder, fitness };
    }
    return best.decoder;
  }

  private bareDecoder(schema: TopicSchema): Decoder | Undecoded {
    let decoder = this.bare.get(schema);
    if (!decoder) {
      decoder =
        Decoder.of({ definition: schema.definition, prefix: '' }, this.columns) ?? 'unsupported schema';
      this.bare.set(schema, decoder);
    }
    return decoder;
  }

  private framedDecoder({ definition }: TopicSchema, value: Buffer): Decoder | Undecoded {
    const frame = frameOf(value, definition.format);
    if (!frame) return 'does not fit its schema';
    let decoder = this.framed.get(frame.key);
    if (!decoder) {
      if (this.framed.size >= MAX_FRAMES) return 'unsupported schema';
      const framing = { definition, prefix: value.toString('hex', 0, frame.length), message: frame.message };
      decoder = Decoder.of(framing, this.columns) ?? 'unsupported schema';
      this.framed.set(frame.key, decoder);
    }
    return decoder;
  }
}
