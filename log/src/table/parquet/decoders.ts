import { parseSchema, type SchemaDefinition } from '@varve/protocol/schema';
import {
  type Column,
  type Columns,
  evolved,
  RowBinding,
  type ValueFormat,
  valueFormatOf,
} from '@varve/protocol/table';
import type { TopicSchema } from './plan.ts';

const FRAME_MAGIC = 0;
const FRAME_BYTES = 5;
/** Confluent's frame goes on to say which of a Protobuf file's messages it is. This is the first. */
const FIRST_MESSAGE = 0;
const JSON_OPENINGS = Buffer.from('{[ \n\u00ef', 'latin1');

/** A schema, and what comes before the encoding of each value. */
export interface Framing {
  readonly definition: SchemaDefinition;
  /** In hexadecimal. */
  readonly prefix: string;
}

export type Undecoded = 'no schema' | 'unsupported schema' | 'does not fit its schema';

export function columnsAfter(columns: Columns, { definition }: TopicSchema): Columns {
  return evolved(columns, formatOf(definition)?.form.children ?? []) ?? columns;
}

function formatOf(definition: SchemaDefinition): ValueFormat | undefined {
  try {
    return valueFormatOf(parseSchema(definition));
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
    const format = formatOf(framing.definition);
    const binding = format && RowBinding.of(format.form, columns);
    return format && binding && new Decoder(framing, format, binding);
  }

  /** Nothing if it does not fit. The cells are in the order of `keys`. */
  decode(value: Buffer): { cells: unknown[]; style: number } | undefined {
    const { format, prefix } = this;
    if (prefix.length > FRAME_BYTES && value[FRAME_BYTES] !== FIRST_MESSAGE) return undefined;
    const bytes = prefix.length > 0 ? value.subarray(prefix.length) : value;
    try {
      return { cells: this.binding.cellsOf(format.decode(bytes)), style: format.styleOf?.(bytes) ?? 0 };
    } catch {
      return undefined;
    }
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
  private readonly bare = new Map<TopicSchema, Decoder | Undecoded>();
  private readonly framed = new Map<TopicSchema, Decoder | Undecoded>();

  constructor(
    private readonly schemas: readonly TopicSchema[],
    private readonly columns: readonly Column[],
  ) {
    this.byVersion = new Map(schemas.map((schema) => [schema.version, schema]));
    this.byRegistryId = new Map(schemas.map((schema) => [schema.registryId, schema]));
  }

  /** Nothing on a topic that has no schema, or whose schema is plain bytes. */
  for(value: Buffer, schemaVersion: number | undefined): Decoder | Undecoded | undefined {
    const latest = this.schemas.at(-1);
    if (!latest) return undefined;
    const isFramed = schemaVersion === undefined && value.length >= FRAME_BYTES && value[0] === FRAME_MAGIC;
    const schema = isFramed
      ? this.byRegistryId.get(value.readUInt32BE(1))
      : this.byVersion.get(schemaVersion ?? -1);
    if ((schema ?? latest).definition.format === 'bytes') return undefined;
    if (schema) return this.decoderOf(schema, isFramed);
    // Only JSON says enough of itself to be tried with no word from its producer.
    const isJson = latest.definition.format.startsWith('json') && JSON_OPENINGS.includes(value[0] ?? 0);
    return isJson && schemaVersion === undefined ? this.decoderOf(latest, false) : 'no schema';
  }

  private decoderOf(schema: TopicSchema, isFramed: boolean): Decoder | Undecoded {
    const known = isFramed ? this.framed : this.bare;
    let decoder = known.get(schema);
    if (!decoder) {
      const framing = { definition: schema.definition, prefix: isFramed ? frameOf(schema) : '' };
      decoder = Decoder.of(framing, this.columns) ?? 'unsupported schema';
      known.set(schema, decoder);
    }
    return decoder;
  }
}

function frameOf({ registryId = 0, definition }: TopicSchema): string {
  const frame = Buffer.alloc(FRAME_BYTES + (definition.format === 'protobuf-descriptors' ? 1 : 0));
  frame.writeUInt32BE(registryId, 1);
  return frame.toString('hex');
}
