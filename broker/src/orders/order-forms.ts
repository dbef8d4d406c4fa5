import { z } from 'zod';

const subscription = z.string();
const offset = z.int().nonnegative();
const position = z.union([
  z.object({ offset: z.number() }),
  z.object({ record: z.number() }),
  z.object({ timestamp: z.number() }),
]);

/** An entry on its way between brokers. */
const newEntry = z.object({
  kind: z.enum(['deadLetter', 'redriven']),
  recordCount: z.int().positive(),
  timestamp: z.int(),
  payload: z.base64(),
});
export type PackedNewEntry = z.infer<typeof newEntry>;

/** Pulsar's messages, as a batch has them. */
const numberedBatch = z.object({
  messages: z.base64(),
  count: z.int().positive(),
  /** One for each, in decimal. With none, they follow on from the producer's last. */
  sequences: z.array(z.string()).optional(),
});

/** What any broker can ask of a partition's owner. `carry-out.ts` says what each one does. */
export const ORDER_FORMS = {
  stats: z.object({}),
  diagnose: z.object({}),
  offsets: z.object({}),
  read: z.object({ position, maxEntries: z.int().positive() }),
  bytesFrom: z.object({ position }),
  truncate: z.object({ position }),
  terminate: z.object({}),
  offload: z.object({ position }),
  compact: z.object({}),
  storage: z.object({}),
  layout: z.object({}),
  open: z.object({}),
  publish: z.object({ message: z.base64() }),
  append: z.object({ entries: z.array(newEntry), heldBy: subscription.optional() }),
  ingest: z.object({
    producer: z.string(),
    batches: z.array(numberedBatch),
    heldBy: subscription.optional(),
  }),
  connectorTask: z.object({ connectorId: z.string() }),
  outline: z.object({}),
  createSubscription: z.object({ subscription, position }),
  deleteSubscription: z.object({ subscription, force: z.boolean() }),
  peek: z.object({ subscription, skipEntries: offset, maxEntries: z.int().positive() }),
  seek: z.object({ subscription, position }),
  skip: z.object({ subscription, count: offset }),
  skipTo: z.object({ subscription, position }),
  expire: z.object({ subscription, olderThanMs: offset }),
  acknowledge: z.object({
    subscription,
    spans: z.array(z.object({ firstOffset: offset, endOffset: offset })),
  }),
};

export type OrderName = keyof typeof ORDER_FORMS;
export type OrderOf<Name extends OrderName> = z.infer<(typeof ORDER_FORMS)[Name]>;

/** Carrying one of these out twice does more than doing so once. */
export const UNREPEATABLE_ORDERS: readonly OrderName[] = ['append', 'publish', 'skip'];
