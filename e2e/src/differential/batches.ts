import {
  type BatchProducer,
  type Compression,
  encodeRecordBatch,
  type KafkaRecord,
  loadBatchCodec,
  NO_PRODUCER,
} from '@varve/protocol/kafka';
import { crc32c } from '@varve/runtime';
import type { Dice } from '../dice.ts';

/** Both servers get the same timestamps, and they are recent, since Kafka rolls and deletes segments by them. */
export const FIRST_TIMESTAMP = Date.now();
export const TIMESTAMP_SPAN_MS = 200;

/** Where the fields of a batch's header are. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  checksum: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  maxTimestamp: 35,
  producerId: 43,
  recordCount: 57,
} as const;

export const ATTRIBUTES = {
  gzip: 0x01,
  unknownCodec: 0x07,
  appendTime: 0x08,
  transactional: 0x10,
  control: 0x20,
};

export interface BatchWish {
  readonly count?: number;
  readonly compression?: Compression;
  readonly producer?: BatchProducer;
  readonly change?: Partial<KafkaRecord>;
}

export async function randomBatch(dice: Dice, wish: BatchWish = {}): Promise<Buffer> {
  const { count = dice.whole(1, 5), compression = 'none', producer = NO_PRODUCER } = wish;
  const bytesOrNull = (): Buffer | null =>
    dice.chance(0.15) ? null : dice.bytes(dice.pick([0, 3, 20, 150]));
  const records = Array.from(
    { length: count },
    (_, offsetDelta): KafkaRecord => ({
      offsetDelta,
      timestamp: FIRST_TIMESTAMP + dice.below(TIMESTAMP_SPAN_MS),
      key: bytesOrNull(),
      value: bytesOrNull(),
      headers: Array.from({ length: dice.below(3) }, () => [
        Buffer.from(dice.pick(['a', 'b', ''])),
        bytesOrNull(),
      ]),
      ...wish.change,
    }),
  );
  return encodeRecordBatch(records, { producer, codec: await loadBatchCodec(compression) });
}

/** A changed copy, whose length and checksum are right again. */
export function forged(batch: Buffer, change: (copy: Buffer) => unknown = () => {}): Buffer {
  const copy = Buffer.from(batch);
  change(copy);
  copy.writeInt32BE(copy.length - AT.leaderEpoch, AT.length);
  copy.writeUInt32BE(crc32c(copy.subarray(AT.attributes)), AT.checksum);
  return copy;
}

export function withAttributes(batch: Buffer, bits: number): Buffer {
  return forged(batch, (copy) => copy.writeInt16BE(copy.readInt16BE(AT.attributes) | bits, AT.attributes));
}

/** Its header and its last offset delta agree on a count that its records do not have. */
export function withCount(batch: Buffer, count: number): Buffer {
  return forged(batch, (copy) => {
    copy.writeInt32BE(count, AT.recordCount);
    copy.writeInt32BE(count - 1, AT.lastOffsetDelta);
  });
}

/** Each is given a sound batch of three records. Both servers treat them alike. */
export const DAMAGES: Readonly<Record<string, (batch: Buffer) => Buffer>> = {
  'a wrong checksum': (batch) => Buffer.from(batch).fill(0, AT.checksum, AT.attributes),
  'no bytes': () => Buffer.alloc(0),
  'its end cut off': (batch) => batch.subarray(0, -1),
  'only part of a header': (batch) => batch.subarray(0, 30),
  'a second batch': (batch) => Buffer.concat([batch, batch]),
  'format 1': (batch) => Buffer.from(batch).fill(1, AT.magic, AT.checksum),
  'a base offset': (batch) => forged(batch, (copy) => copy.writeBigInt64BE(5n, AT.baseOffset)),
  'a leader epoch': (batch) => forged(batch, (copy) => copy.writeInt32BE(77, AT.leaderEpoch)),
  'a count of none': (batch) => withCount(batch, 0),
  'too low a count': (batch) => withCount(batch, 2),
  'too high a count': (batch) => withCount(batch, 4),
  'a wrong last offset delta': (batch) => forged(batch, (copy) => copy.writeInt32BE(9, AT.lastOffsetDelta)),
  'a producer id and no sequence': (batch) =>
    forged(batch, (copy) => copy.writeBigInt64BE(5n, AT.producerId)),
  'the control flag': (batch) => withAttributes(batch, ATTRIBUTES.control),
};
