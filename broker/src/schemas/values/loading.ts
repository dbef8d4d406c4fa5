// A broker that is never asked to decode or encode a value never loads the codecs.
import type { TopicName } from '../../catalog/names.ts';
import { allEntriesOf } from '../schema-records.ts';
import type { SchemaRegistry } from '../schema-registry.ts';
import type { ValueDecoder } from './value-decoder.ts';
import type { EncodedValue, Framing } from './value-encoder.ts';

/** Nothing for a topic that has never had a schema. */
export async function decoderFor(
  { store }: SchemaRegistry,
  name: TopicName,
): Promise<ValueDecoder | undefined> {
  const entries = allEntriesOf(await store.history(name));
  if (entries.length === 0) return undefined;
  const { ValueDecoder } = await import('./value-decoder.ts');
  return new ValueDecoder(entries, async (entry) => (await store.schema(name, entry))?.definition);
}

export async function encodeValue(
  schemas: SchemaRegistry,
  name: TopicName,
  text: string,
  framing: Framing,
): Promise<EncodedValue> {
  const { version, definition } = await schemas.get(name);
  const { entries } = await schemas.store.history(name);
  const registryId = entries.find((entry) => entry.version === version)?.id;
  const { encodeUnder } = await import('./value-encoder.ts');
  return encodeUnder({ version, registryId, definition }, text, framing);
}
