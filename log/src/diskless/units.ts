import { type NewEntry, storedBytesOf } from '../entry.ts';
import { type SequenceStamp, stampOf } from '../producers/sequence-stamp.ts';
import { kafkaStampOf } from '../producers/stored-batches.ts';
import { sequenceOf } from '../producers/stored-sequences.ts';
import type { Unit } from './commit-records.ts';

type Stamp = Unit[4];
type PulsarStamp = Extract<Stamp, { length: 5 }>;

/** A unit's numbers as JSON, and those of its stamp. */
const UNIT_RECORD_BYTES = 80;

/** Adds an entry to a share's units, and returns at most how much that adds to the commit. */
export function addUnit(units: Unit[], entry: NewEntry, deduplicates: boolean): number {
  const stamp = stampFor(entry, deduplicates);
  const [bytes, last] = [storedBytesOf(entry), units.at(-1)];
  if (stamp || !last || last[4]) {
    units.push([1, entry.recordCount, bytes, entry.timestamp, stamp]);
    return UNIT_RECORD_BYTES + (stamp?.length === 5 ? Buffer.byteLength(JSON.stringify(stamp[0])) : 0);
  }
  const [entries, records, earlierBytes, timestamp] = last;
  const greatest = Math.max(timestamp, entry.timestamp);
  units[units.length - 1] = [entries + 1, records + entry.recordCount, earlierBytes + bytes, greatest, null];
  return 0;
}

export function sequenceStampOf([producer, digits, completes, id, checksum]: PulsarStamp): SequenceStamp {
  const chunk = id === null ? undefined : { id, checksum: checksum ?? undefined };
  return { producer, sequence: sequenceOf(digits), completes, chunk };
}

function stampFor(entry: NewEntry, deduplicates: boolean): Stamp {
  const kafka = kafkaStampOf(entry);
  if (kafka) return [kafka.id, kafka.epoch, kafka.sequence];
  const pulsar = deduplicates && stampOf(entry);
  if (!pulsar) return null;
  const { producer, sequence, completes, chunk } = pulsar;
  return [producer, String(sequence), completes, chunk?.id ?? null, chunk?.checksum ?? null];
}
