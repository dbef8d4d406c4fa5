import type { NewEntry } from '@varve/log';
import {
  type BatchCodec,
  type BatchHeader,
  checkProducedBatch,
  loadBatchCodec,
  loadedBatchCodec,
  readBatchHeader,
} from '@varve/protocol/kafka';
import { MAX_BATCH_MESSAGES } from '@varve/protocol/pulsar';
import { type Clock, FormatError, MiB } from '@varve/runtime';
import { MAX_OPENED_BATCH_BYTES } from '../../messages/batches.ts';
import { KafkaError } from '../refusals.ts';
import { producerStampOf } from './producer-stamp.ts';

/** All the batches of one request may come to this much uncompressed. */
const MAX_INFLATED_REQUEST_BYTES = 1024 * MiB;
/** After this much decompression the event loop gets a turn. */
const INFLATED_BYTES_PER_TURN = 4 * MiB;
const FIRST_VERSION_WITH_BATCHES = 3;
const FIRST_VERSION_WITH_ZSTD = 7;

interface BatchRules {
  readonly maxBytes: number;
  readonly needsKeys: boolean;
}

/** Checks one connection's batches, and describes them for the log, unchanged. Its work is bounded. */
export class BatchInspector {
  private inflatedInRequest = 0;
  private inflatedInTurn = 0;

  constructor(private readonly clock: Clock) {}

  beginRequest(): void {
    this.inflatedInRequest = 0;
  }

  /** Rejects with `KafkaError`. */
  async entryOf(
    batch: Buffer | null,
    version: number,
    { maxBytes, needsKeys }: BatchRules,
  ): Promise<NewEntry> {
    try {
      const header = headerOf(batch ?? Buffer.alloc(0), version, maxBytes);
      const codec = loadedBatchCodec(header.compression) ?? (await loadBatchCodec(header.compression));
      await this.giveWay();
      return this.inspect(batch as Buffer, header, codec, needsKeys);
    } catch (error) {
      throw error instanceof FormatError ? refusalFor(error) : error;
    }
  }

  private inspect(batch: Buffer, header: BatchHeader, codec: BatchCodec, needsKeys: boolean): NewEntry {
    const limitBytes = Math.min(MAX_OPENED_BATCH_BYTES, MAX_INFLATED_REQUEST_BYTES - this.inflatedInRequest);
    if (limitBytes <= 0) {
      throw new FormatError('TOO_LARGE', `the request inflates to over ${MAX_INFLATED_REQUEST_BYTES} bytes`);
    }
    const metered = codec.name === 'none' ? codec : this.metering(codec);
    const timestamp = checkProducedBatch(batch, header, metered, limitBytes, needsKeys);
    return {
      kind: 'records',
      format: 'kafka',
      recordCount: header.recordCount,
      timestamp: Math.max(timestamp, 0),
      producer: producerStampOf(header),
      payload: batch,
    };
  }

  /** One that fails is taken to have used all that it was allowed. */
  private metering(codec: BatchCodec): BatchCodec {
    const decompress = (data: Buffer, limitBytes: number): Buffer => {
      let bytes = limitBytes;
      try {
        const inflated = codec.decompress(data, limitBytes);
        bytes = inflated.length;
        return inflated;
      } finally {
        this.inflatedInRequest += bytes;
        this.inflatedInTurn += bytes;
      }
    };
    return { ...codec, decompress };
  }

  private giveWay(): Promise<void> | undefined {
    if (this.inflatedInTurn < INFLATED_BYTES_PER_TURN) return undefined;
    this.inflatedInTurn = 0;
    return new Promise((resolve) => this.clock.defer(resolve));
  }
}

function headerOf(batch: Buffer, version: number, maxBytes: number): BatchHeader {
  if (version < FIRST_VERSION_WITH_BATCHES)
    throw new KafkaError('unsupportedVersion', 'Varve takes the record format of Kafka 0.11 and later');
  const header = readBatchHeader(batch);
  if (batch.length > maxBytes)
    throw new FormatError('TOO_LARGE', `a batch of ${batch.length} bytes is over the limit of ${maxBytes}`);
  if (header.recordCount > MAX_BATCH_MESSAGES)
    throw new KafkaError('invalidRecord', `a batch holds at most ${MAX_BATCH_MESSAGES} records`);
  if (header.baseOffset !== 0)
    throw new KafkaError('invalidRecord', 'only a broker gives a batch its offset');
  if (header.isTransactional) throw new KafkaError('invalidRecord', 'Varve does not support transactions');
  if (header.compression === 'zstd' && version < FIRST_VERSION_WITH_ZSTD)
    throw new KafkaError('unsupportedCompressionType', 'zstd needs version 7 of Produce');
  return header;
}

function refusalFor({ code, message }: FormatError): KafkaError {
  if (code === 'TOO_LARGE') return new KafkaError('messageTooLarge', message);
  return new KafkaError(code === 'BAD_CHECKSUM' ? 'corruptMessage' : 'invalidRecord', message);
}
