import { PLAIN_FORMATS, parseSchema, type SchemaDefinition } from '@varve/protocol/schema';
import { type ValueFormat, valueFormatOf } from '@varve/protocol/table';
import { FormatError, MiB } from '@varve/runtime';
import { parse, stringify } from 'lossless-json';
import { formOfJson } from './from-json.ts';
import { Tally } from './tally.ts';
import { jsonOfForm } from './to-json.ts';

const MAX_JSON_LENGTH = MiB;

/** Turns one schema's values into JSON text and back, exactly. Its functions may throw anything. */
export interface Codec {
  /** @param tally is told what the value cost, even if it fails */
  decode(bytes: Buffer, tally?: Tally): string;
  encode(json: string): Buffer;
}

/**
 * Nothing if the schema says too little to decode by. It reads values just as tables do.
 * @param message the indexes of one message of a Protobuf schema's file
 */
export function codecOf(definition: SchemaDefinition, message?: readonly number[]): Codec | undefined {
  if (definition.format === 'key-value') return definition.separated ? codecOf(definition.value) : undefined;
  try {
    const format = valueFormatOf(parseSchema(definition), message);
    if (!format) return undefined;
    if (definition.format.startsWith('json')) return textCodec(format);
    return binaryCodec(format, (PLAIN_FORMATS as readonly string[]).includes(definition.format));
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}

/** JSON stays as it was written, and is only checked. */
function textCodec({ form, decode }: ValueFormat): Codec {
  const checked = (bytes: Buffer, tally = new Tally()): Buffer => {
    jsonOfForm(form, decode(bytes), tally);
    return bytes;
  };
  return {
    decode: (bytes, tally) => checked(bytes, tally).toString(),
    encode: (json) => checked(Buffer.from(json)),
  };
}

/** @param isPlain a table has such a value in a column called `data`, and here it stands alone */
function binaryCodec({ form, decode, encode }: ValueFormat, isPlain: boolean): Codec {
  return {
    decode(bytes, tally = new Tally()): string {
      const fields = jsonOfForm(form, decode(bytes), tally) as Record<string, unknown>;
      // One byte can stand for a long name or symbol, so the text is measured before it is made too.
      checkLength(tally.characterCount);
      const json = stringify(isPlain ? fields.data : fields) ?? 'null';
      checkLength(json.length);
      return json;
    },
    encode(json): Buffer {
      const value = parse(json);
      const closed = formOfJson(form, isPlain ? { data: value } : value, new Tally());
      try {
        return encode(() => closed, 0);
      } catch (cause) {
        // The encoder knows fields only by stand-ins, so its own words would not help.
        const problem = 'a field that must have a value has none, or has one that its type does not allow';
        throw new FormatError('MALFORMED', problem, { cause });
      }
    },
  };
}

function checkLength(length: number): void {
  if (length > MAX_JSON_LENGTH) throw new FormatError('TOO_LARGE', 'its JSON is too long');
}
