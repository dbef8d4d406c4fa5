import { crc32c, type Disk, unknownVersion } from '@varve/runtime';
import { z } from 'zod';
import { readIfPresent } from './whole-file.ts';

/** A small file that is replaced whole. Its `format` must rise whenever an older build would misread it. */
export interface JsonFile<T> {
  readonly name: string;
  readonly format: number;
  readonly schema: z.ZodType<T>;
}

const envelopeSchema = z.object({ format: z.int(), checksum: z.int(), data: z.json() });

function checksumOf(format: number, data: unknown): number {
  return crc32c(Buffer.from(JSON.stringify([format, data])));
}

export async function readJsonFile<T extends object>(
  disk: Disk,
  directory: string,
  type: JsonFile<T>,
): Promise<T | 'missing' | 'damaged'> {
  const path = `${directory}/${type.name}`;
  const bytes = await readIfPresent(disk, path);
  if (!bytes) return 'missing';
  const envelope = openEnvelope(bytes);
  if (!envelope || envelope.checksum !== checksumOf(envelope.format, envelope.data)) return 'damaged';
  if (envelope.format > type.format) throw unknownVersion(path, envelope.format, type.format);
  return type.schema.safeParse(envelope.data).data ?? 'damaged';
}

/** Atomic, and durable when it resolves (D2). */
export async function writeJsonFile<T extends object>(
  disk: Disk,
  directory: string,
  { name, format }: JsonFile<T>,
  data: T,
): Promise<void> {
  const draftName = `${name}.new`;
  const draftPath = `${directory}/${draftName}`;
  if ((await disk.list(directory)).includes(draftName)) await disk.remove(draftPath);
  const draft = await disk.open(draftPath, { create: true });
  try {
    const text = JSON.stringify({ format, checksum: checksumOf(format, data), data });
    await draft.write(Buffer.from(`${text}\n`), 0);
    await draft.sync();
  } finally {
    await draft.close();
  }
  await disk.rename(draftPath, `${directory}/${name}`);
  await disk.syncDirectory(directory);
}

function openEnvelope(bytes: Buffer): z.infer<typeof envelopeSchema> | undefined {
  try {
    return envelopeSchema.parse(JSON.parse(bytes.toString()));
  } catch {
    return undefined;
  }
}
