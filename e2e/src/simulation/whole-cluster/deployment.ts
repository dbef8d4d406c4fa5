import type { RepairTuning } from '@varve/bookie/cluster';
import { Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import type { LogFields } from '@varve/runtime';
import { SimulatedBucket, type SimulatedProcess } from '@varve/runtime/simulated';
import type { Path } from '../coverage.ts';
import type { World } from '../world.ts';
import { BookieNode, drawRepairTuning } from './nodes/bookie-node.ts';
import { BrokerNode } from './nodes/broker-node.ts';
import type { Node, Site } from './nodes/node.ts';
import { Observer } from './observer.ts';
import type { Plan } from './plan.ts';

/** The metadata service, the bookies and the brokers, all started at once. */
export class Deployment implements Site {
  readonly metadata: SimulatedMetadata;
  readonly bucket: SimulatedBucket;
  readonly observer: Observer;
  readonly bookies: BookieNode[] = [];
  /** Those that can own bundles. */
  readonly brokers: BrokerNode[] = [];
  readonly readOnlyBroker: BrokerNode | undefined;
  /** Where the operator sits, and the checks after healing. No fault is aimed at it. */
  readonly console: { readonly runtime: SimulatedProcess; readonly records: Records };
  private readonly repair: RepairTuning;
  private bookiesMade = 0;

  constructor(
    readonly world: World,
    readonly plan: Plan,
  ) {
    this.metadata = new SimulatedMetadata(world.simulation, { sessionTimeoutMs: plan.sessionTimeoutMs });
    this.bucket = new SimulatedBucket(world.simulation);
    this.observer = new Observer(world, this);
    this.repair = drawRepairTuning(world.dice);
    const runtime = world.simulation.machine('console').start();
    this.console = { runtime, records: new Records(runtime, this.metadata.connect(runtime)) };
    while (this.bookies.length < plan.bookieCount) this.addBookie();
    while (this.brokers.length < plan.brokerCount) this.addBroker();
    if (plan.hasReadOnlyBroker) {
      this.readOnlyBroker = new BrokerNode(this, 'read-only', this.zoneOf(0), true).start();
    }
  }

  get allBrokers(): BrokerNode[] {
    return this.readOnlyBroker ? [...this.brokers, this.readOnlyBroker] : this.brokers;
  }

  get nodes(): Node[] {
    return [...this.bookies, ...this.allBrokers];
  }

  /** Counts a fault, and puts it in the log of a replay. */
  note(fault: Path, details: LogFields = {}): void {
    this.world.coverage.count(fault);
    this.console.runtime.logger.debug(details, fault);
  }

  /** A process's log is otherwise read only when that ends. */
  readLogs(): void {
    for (const { name, process } of this.nodes) this.observer.readLog(name, process.logs);
  }

  addBookie(): void {
    const index = this.bookiesMade++;
    this.bookies.push(new BookieNode(this, `bookie-${index}`, this.zoneOf(index), this.repair).start());
  }

  addBroker(): void {
    const index = this.brokers.length;
    this.brokers.push(new BrokerNode(this, `broker-${index}`, this.zoneOf(index), false).start());
  }

  /** Takes a decommissioned bookie away for good. */
  remove(bookie: BookieNode): void {
    this.bookies.splice(this.bookies.indexOf(bookie), 1);
    bookie.holdDown();
    bookie.process.kill();
  }

  private zoneOf(index: number): string | undefined {
    return this.plan.zoneCount > 0 ? `zone-${index % this.plan.zoneCount}` : undefined;
  }
}
