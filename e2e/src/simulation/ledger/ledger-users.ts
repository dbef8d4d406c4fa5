import { LedgerError, type LedgerReader, type LedgerWriter } from '@varve/bookie';
import { KiB, sleep } from '@varve/runtime';
import type { LedgerChecker } from '../checker/ledger-checker.ts';
import type { Client } from '../cluster/cluster.ts';
import type { World } from '../world.ts';

/** For `catch`: a ledger call may fail under faults, but only with an error that tells the caller what to do. */
export function tolerate(error: unknown): undefined {
  if (error instanceof LedgerError && error.code !== 'INVALID_ARGUMENT') return undefined;
  throw error;
}

/** Makes the attempt until it succeeds. */
export async function persist<T>({ process }: Client, attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    const success = await attempt().then((value) => ({ value }), tolerate);
    if (success) return success.value;
    await sleep(process.clock, 150);
  }
}

/** Appends one entry. True if it is confirmed. */
export async function append(world: World, writer: LedgerWriter, checker: LedgerChecker): Promise<boolean> {
  const { dice, coverage } = world;
  const payload = dice.bytes(Math.floor(dice.spread(1, dice.chance(0.02) ? 20 * KiB : 600)) - 1);
  const entryId = checker.submitted(payload);
  try {
    checker.confirmed(entryId, await writer.append(payload));
    coverage.count('append confirmed');
    return true;
  } catch (error) {
    if (!(error instanceof LedgerError)) throw error;
    checker.rejected(entryId, error.outcome);
    coverage.count(error.outcome === 'unknown' ? 'append of unknown outcome' : 'append not written');
    return false;
  }
}

/** Reads from `first` as far as the reader knows that it may, and resolves to the next entry to read. */
export async function readOn(
  world: World,
  reader: LedgerReader,
  checker: LedgerChecker,
  first: number,
): Promise<number> {
  let next = first;
  do {
    const entries = await reader.read(next, {
      // The reader must stop at the last confirmed entry, however far it is asked to go.
      lastEntryId: next + world.dice.pick([0, 5, 1000]),
      maxBytes: world.dice.pick([0, KiB, 64 * KiB]),
    });
    if (reader.end) checker.closed(reader.end);
    else world.coverage.count('open ledger read', entries.length);
    checker.read(next, entries);
    next += entries.length;
  } while (next <= reader.lastConfirmed);
  return next;
}

/** Follows the ledger until it has been read to its end. */
export async function tail(world: World, client: Client, checker: LedgerChecker): Promise<void> {
  // The wait is longer than the run's patience, so a tail that sleeps through news is reported.
  const waits = world.dice.chance(0.6);
  let reader: LedgerReader | undefined;
  for (let next = 0; next <= (reader?.end?.lastEntryId ?? next); ) {
    try {
      if (!reader) reader = await client.ledgers.open(checker.ledgerId);
      else if (!waits) await reader.refresh();
      else if ((await reader.waitPast(next - 1, 600_000)) >= next) world.coverage.count('tail woken');
      next = await readOn(world, reader, checker, next);
    } catch (error) {
      tolerate(error);
    }
    await sleep(client.process.clock, world.dice.spread(5, 300));
  }
}
