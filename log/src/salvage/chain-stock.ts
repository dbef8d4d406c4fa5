import type { Stock } from '@varve/bookie/cluster';
import type { Image } from '@varve/metadata';
import { listAll, type ObjectStore } from '@varve/runtime';
import pLimit from 'p-limit';
import { type Chain, cutChain, listPathOf, readChain } from '../state/chain.ts';
import { chainsPrefix, placeOfLink } from '../state/chain-format.ts';
import {
  bundlePathOf,
  LIST_PATHS,
  listPathUnder,
  listRecord,
  storedFormOf,
} from '../state/state-ledger-list.ts';
import { StateTable } from '../state/state-table.ts';
import type { RestoredState } from './log-image.ts';
import { replayRemains, soundPartOf } from './state-damage.ts';

const CHAINS_AT_ONCE = 32;

/**
 * The state logs that are in a cluster's object store, for a restore. A backup's chains are soon replaced, so it goes
 * by the objects. The last may never have been committed, and then counts as any write may whose outcome is unknown.
 */
export class ChainStock {
  /** By the path of their list. */
  private readonly found = new Map<string, Chain[]>();
  /** The lists of the backup that had state on objects. */
  private readonly expected = new Set<string>();

  private constructor(
    private readonly store: ObjectStore,
    private readonly image: Image,
  ) {}

  /** Call it before any list in the image is replaced. */
  static async take(store: ObjectStore, image: Image): Promise<ChainStock> {
    const stock = new ChainStock(store, image);
    for (const path of image.paths(LIST_PATHS))
      if (image.get(listRecord, path)?.chains?.some(({ count }) => count > 0)) stock.expected.add(path);
    const byFolder = new Map<string, { chain: Chain; keys: string[] }>();
    for await (const { key } of listAll(store, chainsPrefix(image.header.clusterId))) {
      const place = placeOfLink(key);
      if (!place) continue;
      const { id, folder, number } = place;
      const group = byFolder.get(folder) ?? { chain: { id, folder, count: 0 }, keys: [] };
      group.chain.count = Math.max(group.chain.count, number + 1);
      group.keys.push(key);
      byFolder.set(folder, group);
    }
    await pLimit(CHAINS_AT_ONCE).map(byFolder.values(), async ({ chain, keys }) => {
      const path = await listPathOf(store, keys);
      if (path !== undefined) stock.found.set(path, [...(stock.found.get(path) ?? []), chain]);
    });
    return stock;
  }

  /** Past the id of every chain. The ledger counter must start no lower, or a later chain would pass for an older. */
  get horizon(): number {
    return [...this.found.values()].flat().reduce((horizon, { id }) => Math.max(horizon, id + 1), 0);
  }

  /** The backup may not have them all. */
  get bundlePaths(): string[] {
    return [...this.found.keys()].map(bundlePathOf);
  }

  /**
   * Adds every chain that is left to the bundle's list, which must have its ledgers already. Its next owner picks the
   * newest that has a snapshot. Resolves to the state, unless that is on a ledger or there never was any.
   */
  async restore(bundlePath: string, stock: Stock): Promise<RestoredState | undefined> {
    const path = listPathUnder(bundlePath);
    const { ledgers = [] } = this.image.get(listRecord, path) ?? {};
    const found = (this.found.get(path) ?? []).toSorted((a, b) => b.id - a.id);
    if (found.length === 0 && !this.expected.has(path)) {
      if (this.image.get(listRecord, path)) this.put(path, ledgers, []);
      return undefined;
    }
    const ledgerId = await newestWholeOf(ledgers, stock);
    const chains: Chain[] = [];
    let table: StateTable | undefined;
    let isSetBack = false;
    for (const chain of found) {
      const isSuperseded = table !== undefined || chain.id < ledgerId;
      const content = isSuperseded ? undefined : await readChain(this.store, chain);
      chains.unshift(cutChain(chain, content?.soundCount ?? 0));
      isSetBack ||= content?.fault !== undefined;
      table ??= content?.table;
    }
    this.put(path, ledgers, chains);
    if (table) return { table, isSetBack };
    return ledgerId > 0 ? undefined : { table: new StateTable(), isSetBack: true };
  }

  private put(path: string, ledgers: number[], chains: Chain[]): void {
    const [type, value] = storedFormOf({ ledgers, chains });
    this.image.put(type, path, value);
  }
}

/** The id of the newest that has a snapshot, or zero. */
async function newestWholeOf(ledgerIds: readonly number[], stock: Stock): Promise<number> {
  for (const ledgerId of ledgerIds.toReversed()) {
    const remains = stock.ledgers.get(ledgerId);
    if (remains && (await replayRemains(soundPartOf(remains)))) return ledgerId;
  }
  return 0;
}
