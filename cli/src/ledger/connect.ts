import { BookieDirectory, LedgerClient, LedgerError } from '@varve/bookie';
import { Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { hasCode } from '@varve/runtime';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { z } from 'zod';
import type { ConnectOptions, Ledgers } from '../ledger.ts';
import { checked, withPublicErrors } from './errors.ts';
import { publicReader, publicWriter } from './handles.ts';
import { impatient } from './impatient-store.ts';

const connectSchema = z.strictObject({
  metadata: z.string(),
  zone: z.string().min(1).optional(),
  timeoutMs: z.number().positive().default(10_000),
});

/** Strict, since a mistyped key would quietly give a ledger other quorums than were meant. */
const createSchema = z.strictObject({
  quorums: z.strictObject({ ensemble: z.number(), write: z.number(), ack: z.number() }).optional(),
  label: z.string().optional(),
  timeoutMs: z.number().optional(),
});

export function connect(options: ConnectOptions): Promise<Ledgers> {
  return withPublicErrors(async () => {
    const { metadata, timeoutMs, zone } = checked(connectSchema, options);
    const runtime = createRuntime({ logger: createLogger({ level: 'error' }) });
    const silence = `no answer from ${metadata} within ${timeoutMs} ms`;
    const store = impatient(runtime.clock, openZooKeeperStore(runtime, metadata), timeoutMs, silence);
    const records = new Records(runtime, store);

    const giveUp = runtime.clock.after(timeoutMs, () => void store.close());
    try {
      const bookies = await BookieDirectory.open(runtime, records, { zone, requestTimeoutMs: timeoutMs });
      return publicLedgers(new LedgerClient(runtime, records, bookies), async () => {
        bookies.close();
        await store.close();
      });
    } catch (cause) {
      await store.close();
      throw hasCode(cause, 'METADATA_CLOSED')
        ? new LedgerError('METADATA_UNAVAILABLE', silence, { cause })
        : cause;
    } finally {
      giveUp.cancel();
    }
  });
}

function publicLedgers(client: LedgerClient, close: () => Promise<void>): Ledgers {
  return {
    create: (options = {}) =>
      withPublicErrors(() => client.create(checked(createSchema, options)).then(publicWriter)),
    open: (ledgerId) => withPublicErrors(() => client.open(ledgerId).then(publicReader)),
    recover: (ledgerId) => withPublicErrors(() => client.recover(ledgerId).then(publicReader)),
    repair: (ledgerId) => withPublicErrors(() => client.repair(ledgerId)),
    delete: (ledgerId) => withPublicErrors(() => client.delete(ledgerId)),
    close,
  };
}
