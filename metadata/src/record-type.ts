import { unknownVersion } from '@varve/runtime';
import { z } from 'zod';
import { MetadataError } from './store.ts';

/** What a kind of node holds. Its `format` must rise whenever an older build would misread it. */
export interface RecordType<T> {
  readonly name: string;
  readonly format: number;
  readonly schema: z.ZodType<T>;
}

/** `stamp` is unique to a commit, which lets a writer that lost its reply recognise its own write. */
const envelopeSchema = z.object({ format: z.int(), stamp: z.string(), data: z.unknown() });

export function encodeRecord<T>(type: RecordType<T>, value: T, stamp: string): Buffer {
  return Buffer.from(JSON.stringify({ format: type.format, stamp, data: type.schema.parse(value) }));
}

export function decodeRecord<T>(type: RecordType<T>, path: string, bytes: Buffer): T {
  const what = `the ${type.name} record at ${path}`;
  const envelope = openEnvelope(bytes);
  if (!envelope) throw new MetadataError('METADATA_CORRUPT', `${what} is not a Varve record`);
  if (envelope.format > type.format) throw unknownVersion(what, envelope.format, type.format);
  const parsed = type.schema.safeParse(envelope.data);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`);
  throw new MetadataError('METADATA_CORRUPT', `${what} is invalid (${faults.join('; ')})`);
}

export function stampOf(bytes: Buffer): string | undefined {
  return openEnvelope(bytes)?.stamp;
}

function openEnvelope(bytes: Buffer): z.infer<typeof envelopeSchema> | undefined {
  try {
    return envelopeSchema.parse(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}
