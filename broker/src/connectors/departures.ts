import { isUtf8 } from 'node:buffer';
import type { LogEntry } from '@varve/log';
import { LABELS } from '@varve/protocol/across';
import { boundedRecordsOf, loadBatchCodec, readBatchHeader } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { MAX_OPENED_BATCH_BYTES } from '../messages/batches.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import type { Departure, Incoming, Rejection } from './far-side.ts';
import { MAX_PROPERTIES } from './letters.ts';

const LOAD_RECORDS = 2000;
const LOAD_BYTES = 2 * MiB;
const HEADER_OVERHEAD_BYTES = 16;
const BOUNDS = { limitBytes: MAX_OPENED_BATCH_BYTES, maxHeaders: MAX_PROPERTIES };
const UNMAPPED = Buffer.from(LABELS.unmapped);

/** What is sent at once, and acknowledged together. */
export interface Load {
  readonly departures: Departure[];
  readonly unreadable: Rejection[];
  bytes: number;
  endOffset: number;
}

/** The partition's records from `offset` to its end, as Kafka's readers would be given them. */
export async function* loadsFrom(partition: ServedPartition, offset: number): AsyncGenerator<Load> {
  let load = emptyLoad(offset);
  // Offsets that no entry has are passed too.
  const { endOffset } = partition.log;
  for await (const entry of partition.log.scan(offset)) {
    for (const departure of await departuresIn(entry, partition)) {
      if (departure.offset < offset) continue;
      add(load, departure, entry);
      if (load.departures.length + load.unreadable.length < LOAD_RECORDS && load.bytes < LOAD_BYTES) continue;
      yield load;
      load = emptyLoad(load.endOffset);
    }
    load.endOffset = Math.max(load.endOffset, entry.endOffset);
  }
  yield { ...load, endOffset: Math.max(load.endOffset, endOffset) };
}

export function emptyLoad(endOffset: number): Load {
  return { departures: [], unreadable: [], bytes: 0, endOffset };
}

function add(load: Load, departure: Departure, { format }: LogEntry): void {
  const { key, value, headers, offset } = departure;
  const label = format === 'pulsar' ? headers.find(([name]) => name.equals(UNMAPPED)) : undefined;
  if (label) load.unreadable.push({ departure, reason: `it cannot be read: ${label[1]}` });
  else load.departures.push(departure);
  load.bytes += (key?.length ?? 0) + (value?.length ?? 0);
  for (const [name, content] of headers)
    load.bytes += HEADER_OVERHEAD_BYTES + name.length + (content?.length ?? 0);
  load.endOffset = offset + 1;
}

async function departuresIn(entry: LogEntry, partition: ServedPartition): Promise<Iterable<Departure>> {
  const batch = await partition.context.kafkaBatches.of(entry, partition);
  const codec = await loadBatchCodec(readBatchHeader(batch).compression);
  function* departures(): Generator<Departure> {
    for (const { offsetDelta, timestamp, key, value, headers, headerCount } of boundedRecordsOf(
      batch,
      codec,
      BOUNDS,
    )) {
      const isTombstone = value === null || (value.length === 0 && entry.format === 'pulsar');
      yield {
        offset: entry.firstOffset + offsetDelta,
        timestamp,
        key,
        value,
        headers,
        headerCount,
        isTombstone,
      };
    }
  }
  return departures();
}

/** For its dead letter. Headers that are not text are given in Base64. */
export function asMessage({ key, value, headers, timestamp }: Departure): Incoming {
  const textOf = (bytes: Buffer | null): string => bytes?.toString(isUtf8(bytes) ? 'utf8' : 'base64') ?? '';
  const properties = headers.map(([name, content]) => ({ key: textOf(name), value: textOf(content) }));
  return { key, value, properties, eventTime: timestamp > 0 ? timestamp : undefined };
}
