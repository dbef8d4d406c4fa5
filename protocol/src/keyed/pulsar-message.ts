import { ABSENT, BATCHED_TAGS, decodedKeyOf, LONE_TAGS, MessageFields } from '../across/message-fields.ts';
import { type Codec, loadCodec, loadedCodec } from '../compression/index.ts';
import { malformed } from '../format-errors.ts';
import { COMPACTED_OUT, encodeBatch } from '../pulsar/batch.ts';
import { type Message, metadataSection, readMessage } from '../pulsar/message.ts';
import { recompressed } from '../pulsar/recompress.ts';
import type { KeyedBatch, KeyedRecord, Opening, PlacedRecord, ThinnedPart } from './keyed-batch.ts';

/** Throws only `FormatError`. */
export function openPulsarMessage(checksummed: Buffer, limitBytes: number): Opening {
  const message = readMessage(checksummed);
  const { numMessagesInBatch, encryptionKeys, compression, uncompressedSize } = message.metadata;
  if (numMessagesInBatch === undefined) return loneMessage(message);
  if (encryptionKeys.length > 0 || uncompressedSize > limitBytes) return undefined;
  const codec = loadedCodec(compression);
  if (!codec) return loadCodec(compression);
  return new PulsarBatch(message, numMessagesInBatch, codec);
}

/** Its key is in the clear even if its payload is not. */
function loneMessage({ metadata, payload, checksummed }: Message): KeyedBatch {
  const section = metadataSection(checksummed);
  const fields = new MessageFields(section, LONE_TAGS);
  fields.read(0, section.length);
  const { uuid, chunkId, numChunksFromMsg = 1, compression, uncompressedSize, encryptionKeys } = metadata;
  const isChunk = uuid !== undefined && chunkId !== undefined && numChunksFromMsg > 1;
  const chunk = isChunk
    ? { messageUuid: uuid, isFirst: chunkId === 0, isLast: chunkId >= numChunksFromMsg - 1 }
    : undefined;
  const bytes = compression === 'none' || encryptionKeys.length > 0 ? payload.length : uncompressedSize;
  const isTombstone = !isChunk && (metadata.nullValue || bytes === 0);
  return { records: [recordOf(fields, 0, isTombstone, 0, 0)], chunk, thin: async () => [] };
}

class PulsarBatch implements KeyedBatch {
  readonly records: PlacedRecord[] = [];
  private readonly plain: Buffer;

  constructor(
    private readonly message: Message,
    private readonly count: number,
    codec: Codec,
  ) {
    const plain = codec.decompress(message.payload, message.metadata.uncompressedSize);
    this.plain = plain;
    const fields = new MessageFields(plain, BATCHED_TAGS);
    let end = 0;
    for (let index = 0; index < count; index++) {
      const start = end;
      const payloadAt = fields.readBatched(start);
      end = payloadAt + fields.payloadSize;
      const isTombstone = fields.isValueNull || fields.payloadSize === 0;
      if (!fields.isCompactedOut) this.records.push(recordOf(fields, index, isTombstone, start, end));
    }
    if (end < plain.length) throw malformed('MessageMetadata.numMessagesInBatch: the batch holds more');
  }

  /** Placeholders keep each message at its index. */
  async thin(kept: readonly KeyedRecord[]): Promise<ThinnedPart[]> {
    const { count } = this;
    const pieces = new Array<Buffer>(count).fill(encodeBatch([COMPACTED_OUT]));
    for (const { index, start, end } of kept as PlacedRecord[])
      pieces[index] = this.plain.subarray(start, end);
    const { checksummed, metadata, payload: former } = this.message;
    const payload = await recompressed(
      checksummed,
      Buffer.concat(pieces),
      metadata.compression,
      former.length,
    );
    return [{ firstIndex: 0, count, kept: kept.map(({ index }) => index), payload }];
  }
}

function recordOf(
  fields: MessageFields,
  index: number,
  isTombstone: boolean,
  start: number,
  end: number,
): PlacedRecord {
  const decoded = decodedKeyOf(fields);
  const keySize = fields.isKeyNull ? ABSENT : (decoded?.length ?? fields.keySize);
  const keyAt = decoded ? 0 : fields.keyAt;
  return { index, keySource: decoded ?? fields.source, keyAt, keySize, isTombstone, start, end };
}
