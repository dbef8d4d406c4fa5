import { BookieDirectory, LedgerError as InternalLedgerError, LedgerClient } from '@varve/bookie';
import { Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { hasCode } from '@varve/runtime';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { z } from 'zod';

// The public face of the ledger client. It is spelled out here, apart from the classes behind it, because
// whatever these types say is promised to every later release.

export interface Quorums {
  /** How many bookies the ledger is striped over. */
  readonly ensemble: number;
  /** How many of them each entry is sent to. */
  readonly write: number;
  /** How many of those must fsync it before it is confirmed. */
  readonly ack: number;
}

export interface CreateOptions {
  /** Defaults to 3, 3 and 2. */
  readonly quorums?: Quorums;
  /** Kept with the ledger, to say what it is for. */
  readonly label?: string;
  /** How long an entry may stay unconfirmed before the writer fails. Defaults to 30 s. */
  readonly timeoutMs?: number;
}

export interface LedgerEnd {
  /** -1 for an empty ledger. */
  readonly lastEntryId: number;
  readonly bytes: number;
}

export interface LedgerEntry {
  readonly entryId: number;
  readonly payload: Buffer;
}

export interface LedgerWriter {
  readonly ledgerId: number;
  /** The last entry that is confirmed, as are all before it; or -1. */
  readonly lastConfirmed: number;
  readonly unconfirmedBytes: number;
  /** Copies the payload, and resolves to its entry id once it is confirmed. Appends are confirmed in order. */
  append(payload: Uint8Array): Promise<number>;
  /** Waits for every append, and closes the ledger after the last. If it rejects, recover the ledger. */
  close(): Promise<LedgerEnd>;
}

export interface LedgerReader {
  readonly ledgerId: number;
  /** The last entry known to be readable, or -1. */
  readonly lastConfirmed: number;
  /** Set once the ledger is known to be closed. */
  readonly end: LedgerEnd | undefined;
  /** Asks how far an open ledger has come, and whether it has been closed. Resolves to `lastConfirmed`. */
  refresh(): Promise<number>;
  /** Consecutive entries from `firstEntryId`: at least one if any is in range, and more up to `maxBytes`. */
  read(firstEntryId: number, options?: { lastEntryId?: number; maxBytes?: number }): Promise<LedgerEntry[]>;
  /** Every entry from `firstEntryId` through `lastConfirmed`. */
  entries(firstEntryId?: number): AsyncIterable<LedgerEntry>;
}

export interface Ledgers {
  create(options?: CreateOptions): Promise<LedgerWriter>;
  /** Opens a ledger for reading, and leaves its writer alone. */
  open(ledgerId: number): Promise<LedgerReader>;
  /** Fences out the writer, closes the ledger after everything that it may have confirmed, and opens it. */
  recover(ledgerId: number): Promise<LedgerReader>;
  /** Restores every missing or damaged copy of a closed ledger's entries. Resolves to how many there were. */
  repair(ledgerId: number): Promise<number>;
  delete(ledgerId: number): Promise<void>;
  /** Disconnects. Writers that are still open stop, and leave their ledgers to be recovered. */
  close(): Promise<void>;
}

export interface LedgerError extends Error {
  readonly code: string;
  /** For an append: `unknown` means that the entry may still be in the ledger once it is closed. */
  readonly outcome: 'not-written' | 'unknown';
}

/** For `instanceof`. */
export const LedgerError: abstract new (...args: never[]) => LedgerError = InternalLedgerError;

export interface ConnectOptions {
  /** The cluster's ZooKeeper, as `zk://HOST:PORT[,HOST:PORT]/ROOT`. */
  readonly metadata: string;
  /** How long to wait for ZooKeeper, and later for a bookie's answer to any request. Defaults to 10 s. */
  readonly timeoutMs?: number;
}

const connectSchema = z.strictObject({
  metadata: z.string(),
  timeoutMs: z.number().positive().default(10_000),
});

export async function connectLedgers(options: ConnectOptions): Promise<Ledgers> {
  const parsed = connectSchema.safeParse(options);
  if (!parsed.success) throw new InternalLedgerError('INVALID_ARGUMENT', z.prettifyError(parsed.error));
  const { metadata, timeoutMs } = parsed.data;
  const runtime = createRuntime({ logger: createLogger({ level: 'error' }) });
  const store = openZooKeeperStore(runtime, metadata);
  const records = new Records(runtime, store);

  const giveUp = runtime.clock.after(timeoutMs, () => void store.close());
  let bookies: BookieDirectory;
  try {
    bookies = await BookieDirectory.open(runtime, records, timeoutMs);
  } catch (cause) {
    await store.close();
    if (!hasCode(cause, 'METADATA_CLOSED')) throw cause;
    throw new InternalLedgerError(
      'METADATA_UNAVAILABLE',
      `no answer from ${metadata} within ${timeoutMs} ms`,
      { cause },
    );
  } finally {
    giveUp.cancel();
  }

  const client = new LedgerClient(runtime, records, bookies);
  return {
    create: ({ quorums, label, timeoutMs: confirmMs } = {}) =>
      client.create({ quorums, label, timeoutMs: confirmMs }),
    open: (ledgerId) => client.open(ledgerId),
    recover: (ledgerId) => client.recover(ledgerId),
    repair: (ledgerId) => client.repair(ledgerId),
    delete: (ledgerId) => client.delete(ledgerId),
    async close(): Promise<void> {
      bookies.close();
      await store.close();
    },
  };
}
