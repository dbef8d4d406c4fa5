import type { Quorums } from '@varve/bookie';
import { type Change, change, type RecordType, versionAfter } from '@varve/metadata';
import { SerialQueue } from '@varve/runtime';
import { z } from 'zod';
import type { LogContext } from '../log-context.ts';
import type { Bucket } from '../objects/bucket.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { type Chain, chainSchema, planChainDeletion, readChain } from './chain.ts';
import { newChainFolder } from './chain-format.ts';
import { type ChainHome, ChainWriter, UploadPace } from './chain-writer.ts';
import { ledgerStateWriter, replay } from './state-ledger.ts';
import type { StateTable } from './state-table.ts';
import type { StateWriter } from './state-writer.ts';

const listSchema = z.object({ ledgers: z.array(z.int()), chains: z.array(chainSchema).optional() });
export type StateList = z.infer<typeof listSchema>;

export const listRecord: RecordType<StateList> = { name: 'state log', format: 2, schema: listSchema };

/** A list is stored in the format that older builds read, unless it has chains, which they would overlook. */
export function storedFormOf({ ledgers, chains = [] }: StateList): [RecordType<StateList>, StateList] {
  return chains.length > 0 ? [listRecord, { ledgers, chains }] : [{ ...listRecord, format: 1 }, { ledgers }];
}

const LIST_SUFFIX = '/state';
/** Matches the path of any bundle's list. */
export const LIST_PATHS = /\/bundles\/\d+\/state$/;

export function listPathUnder(bundlePath: string): string {
  return bundlePath + LIST_SUFFIX;
}

export function bundlePathOf(listPath: string): string {
  return listPath.slice(0, -LIST_SUFFIX.length);
}

/** A state ledger's label is this, and the path of its list. */
export const STATE_LABEL = 'state log ';

/** The ledgers and chains of a state log, as the metadata store has them. The higher an id, the newer. */
export class StateLedgerList implements ChainHome {
  readonly pace: UploadPace;
  private readonly changes = new SerialQueue();
  /** The chains with lower ids had other writers. */
  private firstOwnChainId = Number.POSITIVE_INFINITY;

  private constructor(
    private readonly context: LogContext,
    readonly path: string,
    private list: { ledgers: number[]; chains: Chain[] },
    private version: number | undefined,
  ) {
    this.pace = new UploadPace(context.runtime.clock);
  }

  static async load(context: LogContext, path: string): Promise<StateLedgerList> {
    const stored = await context.records.getLatest(listRecord, path);
    const { ledgers = [], chains = [] } = stored?.value ?? {};
    return new StateLedgerList(context, path, { ledgers, chains }, stored?.version);
  }

  /** Where the latest changes go. Nothing if there have been none. */
  get medium(): 'ledgers' | 'objects' | undefined {
    const { ledgers, chains } = this.list;
    if (chains.some(({ id }) => id > Math.max(...ledgers))) return 'objects';
    return ledgers.length > 0 ? 'ledgers' : undefined;
  }

  /** The state in the newest that has a whole snapshot. It fences every ledger, as an earlier owner may write to any. */
  async recover(): Promise<{ id: number; table: StateTable } | undefined> {
    const readers = await Promise.all(this.list.ledgers.map((id) => this.context.ledgers.recover(id)));
    const sources = [
      ...readers.map((reader) => ({ id: reader.ledgerId, read: () => replay(reader) })),
      ...this.list.chains.map((chain) => ({ id: chain.id, read: () => this.replayChain(chain) })),
    ];
    for (const { id, read } of sources.sort((a, b) => b.id - a.id)) {
      const table = await read();
      if (table) return { id, table };
    }
    return undefined;
  }

  addLedger(quorums: Quorums, rollWanted: () => void): Promise<StateWriter> {
    return this.changes.run(async () => {
      const listWith = (id: number): typeof this.list => ({
        ...this.list,
        ledgers: [...this.list.ledgers, id],
      });
      const writer = await this.context.ledgers.create({
        quorums,
        rollWanted,
        label: `${STATE_LABEL}${this.path}`,
        background: '',
        essential: true,
        alongWith: (ledgerId) => [this.replacement(listWith(ledgerId))],
      });
      this.adopt(listWith(writer.ledgerId));
      return ledgerStateWriter(writer);
    });
  }

  /** It is listed before its first upload, so that no crash can leave an object that nothing refers to. */
  async addChain(): Promise<StateWriter> {
    const { bucket, context } = this;
    const clusterId = await bucket.confirm();
    const id = await context.ledgers.ids.next();
    const chain = { id, folder: newChainFolder(context.runtime.random, clusterId, id), count: 0 };
    this.firstOwnChainId = Math.min(this.firstOwnChainId, id);
    await this.editChains((chains) => [...chains, chain]);
    return new ChainWriter(context, bucket, this, chain);
  }

  amend(chain: Chain): Promise<void> {
    return this.editChains((chains) => chains.map((each) => (each.id === chain.id ? chain : each)));
  }

  async disowns({ id }: Chain, number: number): Promise<boolean> {
    const stored = await this.context.records.getLatest(listRecord, this.path);
    const count = stored?.value.chains?.find((chain) => chain.id === id)?.count ?? 0;
    return stored !== undefined && count <= number;
  }

  /** Deletes those that are not `wanted`. This owner must have no write under way to any of them. */
  keep(wanted: (id: number) => boolean): Promise<void> {
    return this.changes.run(async () => {
      const { ledgers, chains } = this.list;
      const kept = { ledgers: ledgers.filter(wanted), chains: chains.filter(({ id }) => wanted(id)) };
      if (kept.ledgers.length === ledgers.length && kept.chains.length === chains.length) return;
      const deletions = chains
        .filter(({ id }) => !wanted(id))
        .flatMap((chain) => planChainDeletion(this.context.runtime, chain, chain.id >= this.firstOwnChainId));
      await this.context.ledgers.deleteAlongWith(
        [this.replacement(kept), ...deletions.map((deletion) => deletion.change)],
        ledgers.filter((id) => !wanted(id)),
      );
      this.adopt(kept);
      for (const { path } of deletions) this.context.bucket?.collector.note(path);
    });
  }

  private get bucket(): Bucket {
    if (!this.context.bucket) throw noObjectStore();
    return this.context.bucket;
  }

  private async replayChain(chain: Chain): Promise<StateTable | undefined> {
    if (chain.count === 0) return undefined;
    const { table, fault } = await readChain(this.bucket.store, chain);
    if (!fault) return table;
    // A broker that was given another store should say that instead.
    await this.bucket.confirm();
    throw fault;
  }

  private editChains(edit: (chains: readonly Chain[]) => Chain[]): Promise<void> {
    return this.changes.run(async () => {
      const list = { ...this.list, chains: edit(this.list.chains) };
      await this.context.records.commit([this.replacement(list)]);
      this.adopt(list);
    });
  }

  private replacement(list: StateList): Change {
    const [type, value] = storedFormOf(list);
    return change.put(type, this.path, value, this.version);
  }

  private adopt(list: typeof this.list): void {
    this.list = list;
    this.version = versionAfter(this.version);
  }
}
