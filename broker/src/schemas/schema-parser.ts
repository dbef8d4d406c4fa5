import type * as Tools from '@varve/protocol/schema';
import { MAX_SCHEMA_BYTES } from '@varve/protocol/schema/terms';
import { FormatError, KiB, MiB } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { BrokerError } from '../broker-error.ts';
import type { Schema } from './schema-records.ts';

/** Counted as text. Parsed, a schema takes about ten times that. */
const REMEMBERED_BYTES = 4 * MiB;

let loading: Promise<typeof Tools> | undefined;

/** A broker that is never given a schema never loads the parsers. */
export function loadSchemaTools(): Promise<typeof Tools> {
  loading ??= import('@varve/protocol/schema');
  return loading;
}

/** Parses and compares schemas, and remembers the recent ones: a client gives its own once for each partition. */
export class SchemaParser {
  private readonly parsed = new LRUCache<string, Tools.ParsedSchema>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (_, text) => text.length + KiB / 8,
  });

  async parse(schema: Schema): Promise<Tools.ParsedSchema> {
    const bytes = Buffer.byteLength(JSON.stringify(schema));
    if (bytes > MAX_SCHEMA_BYTES) {
      throw invalidSchema(`with its properties it has ${bytes} bytes, and the limit is ${MAX_SCHEMA_BYTES}`);
    }
    const { parseSchema } = await loadSchemaTools();
    const text = JSON.stringify(schema.definition);
    const parsed = this.parsed.get(text) ?? refusingBadInput(() => parseSchema(schema.definition));
    this.parsed.set(text, parsed);
    return parsed;
  }

  async checkReads(reader: Tools.LabelledSchema, writer: Tools.LabelledSchema): Promise<void> {
    const { readingObstacle } = await loadSchemaTools();
    const obstacle = refusingBadInput(() => readingObstacle(reader, writer));
    if (obstacle === undefined) return;
    const problem = `${reader.label} cannot read what ${writer.label} writes`;
    throw new BrokerError('INCOMPATIBLE_SCHEMA', `${problem}: ${obstacle}`);
  }
}

export function invalidSchema(problem: string): BrokerError {
  return new BrokerError('INVALID_SCHEMA', `the schema is invalid: ${problem}`);
}

export function refusingBadInput<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof FormatError ? invalidSchema(error.message) : error;
  }
}
