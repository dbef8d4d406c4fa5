import { type Fragment, ledgerPath, ledgerRecord, loadLedger, repairRequestPath } from '@varve/bookie';
import type { Operation } from '@varve/metadata';
import { invariant } from '@varve/runtime';
import type { ClosedRecord } from '../checker/ensemble-checker.ts';
import type { Client, Cluster } from '../cluster/cluster.ts';
import type { CommitWatcher } from '../cluster/watched-metadata.ts';
import type { World } from '../world.ts';

/** Follows what clients propose for one ledger's record, which tells more than the record does in the end. */
export class LedgerHistory {
  /** By the latest proposal to recover it. Versions only rise, so that one has all of the writer's fragments. */
  private atRecovery: { readonly version: number; readonly fragments: readonly Fragment[] } | undefined;
  private readonly watcher: CommitWatcher = (operations, outcome) => {
    for (const operation of operations) this.proposed(operation, outcome);
  };

  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
    private readonly ledgerId: number,
  ) {
    cluster.commitWatchers.add(this.watcher);
  }

  async closedRecord({ records }: Client): Promise<ClosedRecord> {
    const { coverage } = this.world;
    this.cluster.commitWatchers.delete(this.watcher);
    const { value: ledger } = await loadLedger(records, this.ledgerId);
    invariant(ledger.state === 'closed', 'the ledger has been closed');
    const isRepairRequested = (await records.latestVersion(repairRequestPath(this.ledgerId))) !== undefined;
    const wasRecovered = this.cluster.checker.isFencedAnywhere(this.ledgerId);
    const written = (wasRecovered && this.atRecovery?.fragments) || ledger.fragments;
    coverage.count('ensemble changed', written.length - 1);
    if (wasRecovered && written.length > 1) coverage.count('changed ensemble recovered');
    if (ledger.fragments.length > written.length) coverage.count('recovery wrote to a spare');
    if (!wasRecovered && isRepairRequested) coverage.count('writer asked for repair');
    return { ledger, written, isRepairRequested };
  }

  private proposed(operation: Operation, outcome: Promise<void>): void {
    const { coverage } = this.world;
    if (operation.path !== ledgerPath(this.ledgerId) || !('value' in operation)) return;
    const { state, fragments } = ledgerRecord.schema.parse(JSON.parse(String(operation.value)).data);
    if (operation.kind === 'create') {
      const isServing = (name: string): boolean =>
        this.cluster.hosts.some((host) => host.name === name && host.serving);
      if (!fragments[0].ensemble.every(({ name }) => isServing(name)))
        coverage.count('ledger created degraded');
    } else if (state === 'open') {
      outcome.catch(() => coverage.count('ensemble change in doubt or refused'));
    } else if (state === 'recovering' && operation.version > (this.atRecovery?.version ?? -1)) {
      this.atRecovery = { version: operation.version, fragments };
    }
  }
}
