import { ABSENT, BATCHED_TAGS, decodedKeyOf, LONE_TAGS, MessageFields } from '../../across/message-fields.ts';
import { Sink } from '../../across/sink.ts';
import { loadCodec } from '../../compression/index.ts';
import type { Reader } from '../../kafka/wire/reader.ts';
import { assembleMessage, metadataSection, readMessage, withPayload } from '../../pulsar/message.ts';
import type { Compression } from '../../pulsar/metadata-tables.ts';
import { recompressed } from '../../pulsar/recompress.ts';
import { SECTION_SIZE_BYTES } from '../../pulsar/sized-section.ts';
import {
  type BatchPlace,
  type Content,
  type Header,
  type Layout,
  NO_HEADERS,
  type SplitRecord,
} from './layout.ts';
import { type Described, Sections } from './pulsar-sections.ts';

const LONE = -1;
const SCHEMA_VERSION_BYTES = 8;
const NOTHING = Buffer.alloc(0);
const USUAL_MESSAGE_BYTES = 128;

// A recipe is how many messages the batch has, or `LONE`; for each of those whether it has a row, and its section; and
// then the outer section.
export const PULSAR_LAYOUT: Layout = {
  async inflate(checksummed, limitBytes) {
    const { metadata, payload } = readMessage(checksummed);
    const { compression, uncompressedSize, encryptionKeys, uuid, numChunksFromMsg = 1 } = metadata;
    if (encryptionKeys.length > 0) return 'encrypted';
    if (uuid !== undefined && numChunksFromMsg > 1) return 'chunk';
    if (compression === 'none') return { plain: checksummed, compression };
    if (uncompressedSize > limitBytes) return 'too large';
    const plain = (await loadCodec(compression)).decompress(payload, uncompressedSize);
    return { plain: withPayload(checksummed, plain, 'none', plain.length), compression };
  },

  deflate(plain, compression, formerBytes) {
    return recompressed(plain, readMessage(plain).payload, compression as Compression, formerBytes);
  },

  split(plain, place, recipe) {
    const { metadata, payload } = readMessage(plain);
    const count = metadata.numMessagesInBatch ?? LONE;
    const publishTime = Number(metadata.publishTime);
    const section = metadataSection(plain);
    recipe.reserve(SECTION_SIZE_BYTES + 1);
    recipe.signed(count);
    let records: SplitRecord[];
    let described: Described | undefined;
    if (metadata.numMessagesInBatch === undefined) {
      const fields = new MessageFields(section, LONE_TAGS);
      fields.read(0, section.length);
      records = [recordOf(fields, 0, publishTime, payload)];
      described = describe(fields, records[0]);
    } else {
      records = splitBatch(payload, count, publishTime, place, recipe);
    }
    new Sections(LONE_TAGS, place).split(section, 0, section.length, payload.length, described, recipe);
    const version = metadata.schemaVersion;
    const schemaVersion =
      version?.length === SCHEMA_VERSION_BYTES ? Number(version.readBigInt64BE()) : undefined;
    return { records, schemaVersion };
  },

  join(recipe, place, next) {
    const count = recipe.varint();
    const lone = count === LONE ? next() : undefined;
    const payload = lone ? (lone.value ?? NOTHING) : joinBatch(recipe, count, place, next);
    const section = new Sink(USUAL_MESSAGE_BYTES);
    new Sections(LONE_TAGS, place).join(recipe, lone, payload.length, section);
    return assembleMessage(section.written, payload);
  },
};

function splitBatch(
  batch: Buffer,
  count: number,
  publishTime: number,
  place: BatchPlace,
  recipe: Sink,
): SplitRecord[] {
  const fields = new MessageFields(batch, BATCHED_TAGS);
  const sections = new Sections(BATCHED_TAGS, place);
  const records: SplitRecord[] = [];
  for (let index = 0, end = 0; index < count; index++) {
    const sectionAt = end + SECTION_SIZE_BYTES;
    const payloadAt = fields.readBatched(end);
    end = payloadAt + fields.payloadSize;
    const record = fields.isCompactedOut
      ? undefined
      : recordOf(fields, index, publishTime, batch.subarray(payloadAt, end));
    if (record) records.push(record);
    recipe.reserve(1);
    recipe.byte(record ? 1 : 0);
    sections.split(batch, sectionAt, payloadAt, fields.payloadSize, describe(fields, record), recipe);
  }
  return records;
}

function joinBatch(recipe: Reader, count: number, place: BatchPlace, next: () => Content): Buffer {
  const sections = new Sections(BATCHED_TAGS, place);
  const sink = new Sink(count * USUAL_MESSAGE_BYTES);
  for (let left = count; left > 0; left--) {
    const content = recipe.int8() === 1 ? next() : undefined;
    const payload = content?.value ?? NOTHING;
    const sizeAt = sink.position;
    sink.reserve(SECTION_SIZE_BYTES);
    sink.position += SECTION_SIZE_BYTES;
    sections.join(recipe, content, payload.length, sink);
    sink.uint32At(sizeAt, sink.position - sizeAt - SECTION_SIZE_BYTES);
    sink.reserve(payload.length);
    sink.all(payload);
  }
  return sink.written;
}

function recordOf(fields: MessageFields, index: number, publishTime: number, payload: Buffer): SplitRecord {
  const { source, keyAt, keySize, eventTime } = fields;
  const hasKey = keySize !== ABSENT && !fields.isKeyNull;
  return {
    index,
    timestamp: Math.min(eventTime > 0 ? eventTime : Math.max(publishTime, 0), Number.MAX_SAFE_INTEGER),
    key: hasKey ? (decodedKeyOf(fields) ?? source.subarray(keyAt, keyAt + keySize)) : null,
    headers: headersOf(fields),
    value: fields.isValueNull ? null : payload,
  };
}

function describe(
  { isKeyBase64, eventTime }: MessageFields,
  record: SplitRecord | undefined,
): Described | undefined {
  return record && { key: record.key, isKeyBase64, hasEventTime: eventTime > 0 };
}

function headersOf({ source, properties, propertyCount }: MessageFields): readonly Header[] {
  if (propertyCount === 0) return NO_HEADERS;
  const headers: Header[] = [];
  for (let slot = 0; slot < 4 * propertyCount; slot += 4) {
    const [nameAt = 0, nameSize = 0, valueAt = 0, valueSize = 0] = properties.slice(slot, slot + 4);
    const name = source.toString('utf8', nameAt, nameAt + nameSize);
    headers.push({ name, value: source.subarray(valueAt, valueAt + valueSize) });
  }
  return headers;
}
