import { isUtf8 } from 'node:buffer';
import { encodeBatch, type OutgoingBatchedMessage } from '@varve/protocol/pulsar';
import { KiB, MiB } from '@varve/runtime';
import type { TopicName } from '../catalog/names.ts';
import type { OrderOf } from '../orders/order-forms.ts';
import type { Incoming } from './far-side.ts';

const BATCH_BYTES = 128 * KiB;
const ORDER_BYTES = 2 * MiB;
// What encoding adds, at the most.
const MESSAGE_OVERHEAD_BYTES = 48;
const PROPERTY_OVERHEAD_BYTES = 16;
const BASE64_GROWTH = 4 / 3;
const NOTHING = Buffer.alloc(0);

export interface Posting {
  readonly to: TopicName;
  readonly producer: string;
  /** No batch is larger, unless its one message is. */
  readonly maxBytes: number;
  readonly heldBy?: string;
}

/** No less than it takes in a batch. */
export function bytesOf({ key, value, properties }: Incoming): number {
  let bytes = MESSAGE_OVERHEAD_BYTES + Math.ceil((key?.length ?? 0) * BASE64_GROWTH) + (value?.length ?? 0);
  for (const property of properties)
    bytes += PROPERTY_OVERHEAD_BYTES + Buffer.byteLength(property.key) + Buffer.byteLength(property.value);
  return bytes;
}

/** As Pulsar's clients have it. */
export function keyTextOf(key: Buffer): string {
  return key.toString(isUtf8(key) ? 'utf8' : 'base64');
}

/** The orders that store messages in one partition, if each is carried out before the next. */
export function ordersFor(posting: Posting, messages: readonly Incoming[]): OrderOf<'ingest'>[] {
  const { maxBytes, heldBy } = posting;
  const isNumbered = messages.every(({ sequence }) => sequence !== undefined);
  // The owner numbers those that have no numbers, which must not pass for the others'.
  const producer = isNumbered ? posting.producer : `${posting.producer}-unnumbered`;
  const batches = runsOf(messages, bytesOf, Math.min(BATCH_BYTES, maxBytes)).map((run) =>
    pack(run, isNumbered),
  );
  const runs = runsOf(batches, ({ messages }) => messages.length, ORDER_BYTES);
  return runs.map((run) => ({ producer, heldBy, batches: run }));
}

function pack(run: readonly Incoming[], isNumbered: boolean): OrderOf<'ingest'>['batches'][number] {
  return {
    messages: encodeBatch(run.map(batched)).toString('base64'),
    count: run.length,
    sequences: isNumbered ? run.map(({ sequence }) => String(sequence)) : undefined,
  };
}

function batched({ key, value, properties, eventTime }: Incoming): OutgoingBatchedMessage {
  const metadata = {
    properties,
    eventTime,
    partitionKey: key ? keyTextOf(key) : undefined,
    // Clients take the presence of these for their truth.
    partitionKeyB64Encoded: (key && !isUtf8(key)) || undefined,
    nullValue: value === null || undefined,
  };
  return { metadata, payload: value ?? NOTHING };
}

function runsOf<T>(items: readonly T[], sizeOf: (item: T) => number, limit: number): T[][] {
  const runs: T[][] = [];
  let size = Number.POSITIVE_INFINITY;
  for (const item of items) {
    const own = sizeOf(item);
    size += own;
    if (size > limit) {
      runs.push([]);
      size = own;
    }
    runs.at(-1)?.push(item);
  }
  return runs;
}
