import { BookieDirectory, LedgerClient } from '@varve/bookie';
import { type MetadataStore, type Operation, Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { hasCode } from '@varve/runtime';
import type { SimulatedProcess } from '@varve/runtime/simulated';
import { BookieChecker } from '../checker/bookie-checker.ts';
import { until } from '../demands.ts';
import type { World } from '../world.ts';
import { BookieHost } from './bookie-host.ts';
import { type CommitWatcher, watchedMetadata } from './watched-metadata.ts';

const SESSION_TIMEOUT_MS = 3000;
const LEDGER_PATH = /^\/ledgers\/\d+\/\d+\/(\d+)$/;

/** A process that uses the cluster. */
export interface Client {
  readonly process: SimulatedProcess;
  readonly records: Records;
  readonly ledgers: LedgerClient;
}

/** A client at work, open to every fault. */
export interface Job {
  readonly host: string;
  readonly process: SimulatedProcess;
  readonly store: MetadataStore;
  /** Resolves when it has finished, or been killed. */
  readonly ended: Promise<void>;
}

/** Real bookies and their clients, on simulated machines around a simulated metadata service. */
export class Cluster {
  readonly metadata: SimulatedMetadata;
  readonly checker: BookieChecker;
  readonly hosts: readonly BookieHost[];
  readonly jobs = new Set<Job>();
  readonly commitWatchers = new Set<CommitWatcher>();

  constructor(
    private readonly world: World,
    bookieCount: number,
    private readonly zoneCount: number,
  ) {
    this.metadata = new SimulatedMetadata(world.simulation, { sessionTimeoutMs: SESSION_TIMEOUT_MS });
    this.checker = new BookieChecker(world.report);
    this.hosts = Array.from(
      { length: bookieCount },
      (_, index) =>
        new BookieHost(world, this.metadata, this.checker, `bookie-${index}`, `zone-${index % zoneCount}`),
    );
  }

  allServing(): Promise<void> {
    return until(this.world, () => this.hosts.every((host) => host.serving));
  }

  /** A client that no fault is aimed at. */
  connect(host: string): Promise<Client> {
    const process = this.world.simulation.machine(host).start();
    return this.clientOf(process, this.metadata.connect(process));
  }

  /** Does the work in a new process. An error that it lets out ends the run. */
  startJob(host: string, work: (client: Client) => Promise<void>): Job {
    const process = this.world.simulation.machine(host).start();
    const store = this.metadata.connect(process);
    const job = { host, process, store, ended: new Promise<void>((resolve) => process.onExit(resolve)) };
    this.jobs.add(job);
    process.onExit(() => this.jobs.delete(job));
    void this.clientOf(process, store)
      .then(work)
      .then(() => process.kill());
    return job;
  }

  private async clientOf(process: SimulatedProcess, store: MetadataStore): Promise<Client> {
    const watched = watchedMetadata(store, (operations, outcome) => this.committing(operations, outcome));
    const records = new Records(process, watched);
    const bookies = await BookieDirectory.open(process, records, {
      zone: `zone-${this.world.dice.below(this.zoneCount)}`,
      requestTimeoutMs: this.world.dice.pick([300, 1000]),
    });
    return { process, records, ledgers: new LedgerClient(process, records, bookies) };
  }

  private committing(operations: readonly Operation[], outcome: Promise<void>): void {
    for (const { kind, path } of operations) {
      const ledgerId = LEDGER_PATH.exec(path)?.[1];
      if (kind === 'delete' && ledgerId) this.checker.deletionProposed(Number(ledgerId));
    }
    outcome.catch((error: unknown) => {
      if (hasCode(error, 'METADATA_OUTCOME_UNKNOWN')) this.world.coverage.count('metadata reply lost');
    });
    for (const watcher of this.commitWatchers) watcher(operations, outcome);
  }
}
