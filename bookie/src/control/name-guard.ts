import type { Records } from '@varve/metadata';
import { formatAddress, hasCode, type Rpc, RpcError, type Runtime, SetupError, sleep } from '@varve/runtime';
import type { NameCheck } from '../node/identity/establish-identity.ts';
import {
  type BookieId,
  type BookieListing,
  identityPath,
  identityRecord,
  listingPath,
  listingRecord,
} from '../registry/bookie-records.ts';
import { Chore } from '../repair/chore.ts';
import type { Shift } from '../repair/shift.ts';
import { BOOKIE_CONTROL } from './bookie-control.ts';

/** The most that a restart loses to the listing of a run whose machine has vanished. */
const ANSWER_TIMEOUT_MS = 2000;
const ASK_AGAIN_MS = 500;

/**
 * Refuses a name that a running process has (D7). It must be called before this process listens, so that an
 * earlier run's listing with the same address is turned down and not answered.
 *
 * Silence may be a frozen bookie, so new disks wait for its listing to go. Used disks go on, since they
 * write nothing off, and the listing is most likely their own.
 */
export function rivalCheck({ clock, logger }: Runtime, records: Records, rpc: Rpc): NameCheck {
  return async (name, disks) => {
    for (let isFirstLook = true; ; isFirstLook = false) {
      const listing = (await records.getLatest(listingRecord, listingPath(name)))?.value;
      if (!listing) return;
      const holder = await probe(rpc, name, listing);
      const address = listing.controlAddress && formatAddress(listing.controlAddress);
      if (holder === 'running') {
        throw new SetupError(
          `bookie ${name} is already running, with its gRPC port at ${address}`,
          'stop that one first, or give this one its own --name and empty directories',
        );
      }
      if (holder === 'stopped' || disks === 'used') return;
      if (isFirstLook)
        logger.warn({ name, address }, 'waiting for the listing of a silent bookie of this name to go');
      await sleep(clock, ASK_AGAIN_MS);
    }
  };
}

async function probe(
  rpc: Rpc,
  name: string,
  { controlAddress }: BookieListing,
): Promise<'running' | 'stopped' | 'unknown'> {
  if (!controlAddress) return 'unknown';
  const client = rpc.connect(controlAddress, BOOKIE_CONTROL);
  try {
    const { bookie } = await client.call('Status', {}, ANSWER_TIMEOUT_MS);
    // The address may have passed to another bookie.
    return bookie.name === name ? 'running' : 'stopped';
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return hasCode(error, 'RPC_REFUSED') ? 'stopped' : 'unknown';
  } finally {
    client.close();
  }
}

/**
 * Halts the process once other disks have its name, since repair counts nothing that it stores from then on (D7).
 * An identity that is removed is a decommission, which the door follows.
 */
export function haltWhenSuperseded(
  runtime: Runtime,
  records: Records,
  shift: Shift,
  { name, incarnation }: BookieId,
  retryMs: number,
): void {
  const path = identityPath(name);
  const chore = new Chore(shift, "read this bookie's identity", retryMs, async () => {
    const current = (await records.get(identityRecord, path))?.value.incarnation;
    if (current === undefined || current <= incarnation || shift.isOver) return undefined;
    runtime.halt(
      new SetupError(
        `this is incarnation ${incarnation} of bookie ${name}, but other disks have become incarnation ${current}`,
        'give each bookie its own --name, and keep these disks until `varve cluster status` shows repair idle, with no lost entries',
      ),
    );
    return undefined;
  });
  shift.watch(path, chore.wake);
}
