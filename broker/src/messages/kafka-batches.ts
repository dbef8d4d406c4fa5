import { LONGEST_REMOVAL, type LogEntry } from '@varve/log';
import {
  batchToKafka,
  emptyKafkaBatch,
  LABELS,
  messageToKafka,
  type Stamp,
  type UnmappedReason,
} from '@varve/protocol/across';
import { type Codec, loadCodec, loadedCodec } from '@varve/protocol/compression';
import type { RecordHeader } from '@varve/protocol/kafka';
import { type Message, type MessageMetadata, readMessage } from '@varve/protocol/pulsar';
import { FormatError, MiB } from '@varve/runtime';
import pLimit from 'p-limit';
import { decodeSchemaVersion } from '../pulsar/schemas.ts';
import type { PartitionScene } from '../topics/partition-scene.ts';
import { MAX_OPENED_BATCH_BYTES } from './batches.ts';
import { assembleChunks } from './chunk-assembly.ts';
import { Conversions } from './conversions.ts';
import type { UnmappedReports } from './unmapped.ts';

const CACHE_BYTES = 16 * MiB;
/** Bounds the memory of chunked messages that are being joined. */
const MAX_ASSEMBLIES_AT_ONCE = 2;

type Source = Pick<PartitionScene, 'info' | 'log'>;

/** Shows any entry as Kafka's readers need it. Nothing that a producer stored makes it fail. */
export class KafkaBatches {
  private readonly converted = new Conversions<LogEntry, Buffer>(CACHE_BYTES);
  private readonly assembling = new WeakMap<LogEntry, Promise<Buffer>>();
  private readonly assemblies = pLimit(MAX_ASSEMBLIES_AT_ONCE);

  constructor(private readonly unmapped: UnmappedReports) {}

  /**
   * One whole record batch that spans just the entry's offsets, or as many as one can, with no place set. It may
   * have no records. It is a promise only if a codec must load or chunks must be read, and that rejects only if
   * the log cannot be read.
   */
  of(entry: LogEntry, source: Source): Buffer | Promise<Buffer> {
    if (entry.format === 'kafka') return entry.payload;
    if (entry.kind === 'removed') return emptyKafkaBatch(Math.min(spanOf(entry), LONGEST_REMOVAL));
    // It is a second copy, for one subscription alone.
    if (entry.kind === 'redriven') return emptyKafkaBatch(spanOf(entry));
    return this.converted.get(entry) ?? this.assembling.get(entry) ?? this.convert(entry, source);
  }

  private convert(entry: LogEntry, source: Source): Buffer | Promise<Buffer> {
    const message = readMessage(entry.payload);
    const { compression, uuid, chunkId = 0, numChunksFromMsg = 1 } = message.metadata;
    const isChunk = entry.kind !== 'records' && uuid !== undefined && numChunksFromMsg > 1;
    if (isChunk && chunkId < numChunksFromMsg - 1) return emptyKafkaBatch(spanOf(entry));
    const codec = loadedCodec(compression);
    if (!codec) return loadCodec(compression).then(() => this.of(entry, source));
    if (!isChunk) return this.keep(entry, this.decode(entry, message, codec, source));

    const assembly = this.assemblies(() => this.assemble(entry, message, codec, source));
    const batch = assembly.finally(() => this.assembling.delete(entry));
    this.assembling.set(entry, batch);
    return batch;
  }

  private async assemble(last: LogEntry, message: Message, codec: Codec, source: Source): Promise<Buffer> {
    const payload = await assembleChunks(source.log, last, MAX_OPENED_BATCH_BYTES);
    if (payload === 'repeat') return this.keep(last, emptyKafkaBatch(spanOf(last)));
    if (typeof payload === 'string') return this.keep(last, this.standIn(last, [], source, payload));
    return this.keep(last, this.decode(last, { ...message, payload }, codec, source));
  }

  private decode(entry: LogEntry, { metadata, payload }: Message, codec: Codec, source: Source): Buffer {
    const { encryptionKeys, compression, uncompressedSize, numMessagesInBatch, nullValue } = metadata;
    const headers = headersOf(metadata);
    const standIn = (reason: UnmappedReason, cause?: string): Buffer =>
      this.standIn(entry, headers, source, reason, cause);
    if (encryptionKeys.length > 0) return standIn('encrypted');
    if (compression !== 'none' && uncompressedSize > MAX_OPENED_BATCH_BYTES) return standIn('too-large');
    const stamp = { publishTime: entry.timestamp, headers };
    try {
      const plain = codec.decompress(payload, uncompressedSize);
      if (numMessagesInBatch !== undefined) return batchToKafka(plain, spanOf(entry), stamp);
      return messageToKafka(entry.payload, nullValue ? null : plain, stamp);
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      return standIn(error.code === 'TOO_LARGE' ? 'too-large' : 'undecodable', error.message);
    }
  }

  /** One record whose value is the entry as it is stored. */
  private standIn(
    entry: LogEntry,
    headers: Stamp['headers'],
    source: Source,
    reason: UnmappedReason,
    cause?: string,
  ): Buffer {
    this.unmapped.add(source.info.name, entry.firstOffset, reason, cause);
    const stamp = { publishTime: entry.timestamp, headers: [...headers, header(LABELS.unmapped, reason)] };
    return messageToKafka(entry.payload, entry.payload, stamp, spanOf(entry));
  }

  private keep(entry: LogEntry, batch: Buffer): Buffer {
    return this.converted.keep(entry, batch, batch.length);
  }
}

function spanOf({ firstOffset, endOffset }: LogEntry): number {
  return endOffset - firstOffset;
}

function headersOf({ schemaVersion }: MessageMetadata): RecordHeader[] {
  const version = decodeSchemaVersion(schemaVersion);
  return version === undefined ? [] : [header(LABELS.schemaVersion, String(version))];
}

function header(name: string, value: string): RecordHeader {
  return [Buffer.from(name), Buffer.from(value)];
}
