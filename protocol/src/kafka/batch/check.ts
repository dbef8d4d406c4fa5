import { locate, malformed } from '../../format-errors.ts';
import type { BatchCodec } from '../compression/index.ts';
import { openRecords } from './batch.ts';
import { type BatchHeader, NO_PRODUCER, NO_TIMESTAMP, verifyBatchChecksum } from './header.ts';
import { GREATEST_SHORT } from './short-records.ts';

/**
 * Throws `FormatError` unless a producer may send this batch, and every reader will find in it just the offsets
 * that its header claims. Returns the greatest of its timestamps, which some clients leave out of the header.
 */
export function checkProducedBatch(
  batch: Buffer,
  header: BatchHeader,
  codec: BatchCodec,
  limitBytes: number,
  needsKeys = false,
): number {
  verifyBatchChecksum(batch);
  checkHeader(header);
  const { recordCount, baseTimestamp } = header;
  const cursor = openRecords(batch, header, codec, limitBytes);
  // From such a base, no short delta leads out of range.
  const isUsualBase = baseTimestamp >= GREATEST_SHORT && isTimestamp(baseTimestamp + GREATEST_SHORT);
  const sound = cursor.passShort(isUsualBase && !needsKeys ? recordCount : 0);
  let greatest = sound.count > 0 ? baseTimestamp + sound.greatestTimestampDelta : NO_TIMESTAMP;
  let index = sound.count;
  try {
    for (; index < recordCount; index++) {
      cursor.advance();
      if (cursor.offsetDelta !== index) throw malformed(`its offset delta is ${cursor.offsetDelta}`);
      const hasKey = cursor.checkContent();
      if (needsKeys && !hasKey) throw malformed('it has no key, and the topic is compacted');
      const timestamp = baseTimestamp + cursor.timestampDelta;
      if (!isTimestamp(timestamp)) throw malformed(`its timestamp is ${timestamp}`);
      if (timestamp > greatest) greatest = timestamp;
    }
  } catch (error) {
    throw locate(error, `record ${index} of ${recordCount}`);
  }
  if (cursor.hasMore) throw malformed(`the batch goes on after its ${recordCount} records`);
  return greatest;
}

function checkHeader(header: BatchHeader): void {
  const { recordCount, lastOffsetDelta, producer, baseTimestamp } = header;
  if (header.isControl) throw malformed('only a broker may write a control batch');
  if (header.hasAppendTime) throw malformed('only a broker may give a batch its append time');
  if (recordCount < 1 || lastOffsetDelta !== recordCount - 1)
    throw malformed(`the batch has ${recordCount} records, and its last offset delta is ${lastOffsetDelta}`);
  if (!isTimestamp(baseTimestamp)) throw malformed(`the batch's timestamp is ${baseTimestamp}`);
  if (producer.id <= NO_PRODUCER.id) return;
  if (!Number.isSafeInteger(producer.id))
    throw malformed(`no broker gave out the producer id ${producer.id}`);
  if (producer.epoch < 0 || producer.baseSequence < 0)
    throw malformed('the batch has a producer id, and lacks an epoch or a sequence number');
}

function isTimestamp(value: number): boolean {
  return Number.isSafeInteger(value) && value >= NO_TIMESTAMP;
}
