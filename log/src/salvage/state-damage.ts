import { cutShort, type LedgerEntry, type Remains, settlement } from '@varve/bookie';
import { type Change, change } from '@varve/metadata';
import type { LogContext } from '../log-context.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { type Chain, cutChain, readChain } from '../state/chain.ts';
import { readPiece, replay } from '../state/state-ledger.ts';
import { listPathUnder, listRecord } from '../state/state-ledger-list.ts';
import type { StateTable } from '../state/state-table.ts';

/** What keeps a bundle's state log from being read. */
export interface StateDamage {
  readonly silent: readonly string[];
  /** The changes that take the state back to just before the first thing that is lost. */
  writeOff(): Promise<Change[]>;
}

/** Nothing if a new owner could read all of it. */
export async function examineStateLog(
  { records, ledgers, bucket }: Pick<LogContext, 'records' | 'ledgers' | 'bucket'>,
  bundlePath: string,
): Promise<StateDamage | undefined> {
  const path = listPathUnder(bundlePath);
  const list = await records.getLatest(listRecord, path);
  if (!list) return undefined;
  const damaged: Remains[] = [];
  for (const ledgerId of list.value.ledgers) {
    const remains = await ledgers.examine(ledgerId, (payload) => readPiece(ledgerId, payload));
    if (!isSound(remains)) damaged.push(remains);
  }
  const cuts = await cutsOf(bucket, list.value.chains ?? []);
  // The owner goes on deleting chains meanwhile, so one is damaged only if it is still listed.
  const latest = cuts.size > 0 ? await records.getLatest(listRecord, path) : undefined;
  const chains = latest?.value.chains ?? [];
  const isCut = chains.some(({ id }) => cuts.has(id));
  if (damaged.length === 0 && !isCut) return undefined;
  return {
    silent: [...new Set(damaged.flatMap(({ silent }) => silent))],
    async writeOff() {
      const changes = damaged.map((remains) => settlement(records, remains, soundPartOf(remains).ledger));
      const settled = (await Promise.all(changes)).flat();
      if (!latest || !isCut) return settled;
      const sound = chains.map((chain) => cutChain(chain, cuts.get(chain.id) ?? chain.count));
      return [...settled, change.put(listRecord, path, { ...latest.value, chains: sound }, latest.version)];
    },
  };
}

/** By id: how many objects can be read, of each chain that has lost one. */
async function cutsOf(bucket: LogContext['bucket'], chains: readonly Chain[]): Promise<Map<number, number>> {
  const cuts = new Map<number, number>();
  for (const chain of chains) {
    if (!bucket) throw noObjectStore();
    const { soundCount, fault } = await bucket.vouchFor(() => readChain(bucket.store, chain));
    if (fault) cuts.set(chain.id, soundCount);
  }
  return cuts;
}

export function isSound({ holes, isEndCertain }: Remains): boolean {
  return holes.length === 0 && isEndCertain;
}

/** A change may build on any earlier one, so nothing counts from the first hole on. */
export function soundPartOf(remains: Remains): Remains {
  const [firstHole] = remains.holes;
  return firstHole
    ? cutShort(remains, firstHole[0] - 1, firstHole[0] > 0 ? remains.ledger.end.bytes : 0)
    : remains;
}

export function replayRemains(remains: Remains): Promise<StateTable | undefined> {
  const { lastEntryId } = remains.ledger.end;
  async function* entries(): AsyncGenerator<LedgerEntry> {
    for (let next = 0; next <= lastEntryId; ) {
      const run = await remains.read(next, lastEntryId);
      yield* run;
      next += run.length;
    }
  }
  return replay({ ledgerId: remains.ledgerId, entries });
}
