import type { Operation } from '@varve/metadata';
import type { Cluster } from '../cluster/cluster.ts';
import type { World } from '../world.ts';
import { DiskFaults } from './disk-faults.ts';
import { FaultSchedule } from './fault-schedule.ts';
import { lopsidedFlakiness, mildFlakiness, STEADY } from './flaky-bookie.ts';

/** Causes faults for a while, and then heals them all. */
export class Nemesis {
  private readonly disks: DiskFaults;
  private readonly schedule: FaultSchedule;

  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
  ) {
    this.disks = new DiskFaults(world, cluster.hosts, (bookie) => cluster.checker.rotted(bookie));
    this.schedule = new FaultSchedule(world);
  }

  get active(): boolean {
    return this.schedule.active;
  }

  async run(durationMs: number): Promise<void> {
    this.startBackgroundFaults();
    await this.schedule.run(this.repertoire(), durationMs, this.world.dice.spread(80, 800));
    this.heal();
  }

  private repertoire(): (() => void)[] {
    const { dice } = this.world;
    const { hosts } = this.cluster;
    return [
      () => this.disks.kill(),
      () => this.disks.powerOff(),
      () => this.disks.powerOff(),
      () => this.disks.failSync(),
      () => this.disks.rot(),
      () => this.disks.rot(),
      () => this.disks.rot(),
      () => void dice.pick(hosts).stopCleanly(),
      () => void dice.pick(hosts).startSecondProcess(),
      () => this.drain(),
      () => this.slowDisk(),
      () => this.slowIndex(),
      () => this.pause(),
      () => this.killClient(),
      () => this.partition(),
      () => this.cutConnections(),
      () => this.metadataOutage(),
    ];
  }

  private startBackgroundFaults(): void {
    const { dice } = this.world;
    const { metadata, hosts } = this.cluster;
    metadata.faults = { lostReplyRate: dice.pick([0, 0.05, 0.2]), staleReadRate: dice.pick([0, 0.3, 0.8]) };
    const shared = dice.chance(0.7) ? mildFlakiness(dice) : undefined;
    for (const host of hosts) Object.assign(host.flakiness, shared ?? lopsidedFlakiness(dice));
    this.cluster.commitWatchers.add((operations) => {
      if (this.active && operations.some(isEnsembleChange) && dice.chance(0.5)) this.strandCommit();
    });
  }

  /** Takes the metadata away with a commit on its way there or back, which chance would seldom do (L8). */
  private strandCommit(): void {
    const { dice, simulation } = this.world;
    const { metadata } = this.cluster;
    simulation.clock.after(dice.spread(0.01, 3), () => {
      if (!this.active) return;
      metadata.setAvailable(false);
      this.schedule.cureLater(() => metadata.setAvailable(true));
    });
  }

  private heal(): void {
    this.disks.heal();
    this.cluster.metadata.faults = { lostReplyRate: 0, staleReadRate: 0 };
    for (const host of this.cluster.hosts) Object.assign(host.flakiness, STEADY);
  }

  private drain(): void {
    const host = this.world.dice.pick(this.cluster.hosts);
    this.world.coverage.count('bookie drained');
    host.setDraining(true);
    this.schedule.cureLater(() => host.setDraining(false));
  }

  private slowDisk(): void {
    const { disk } = this.world.dice.pick(this.cluster.hosts).machine;
    disk.extraLatencyMs = this.world.dice.spread(1, 30);
    this.schedule.cureLater(() => {
      disk.extraLatencyMs = 0;
    });
  }

  private slowIndex(): void {
    const { dice } = this.world;
    const host = dice.pick(this.cluster.hosts);
    const dies = dice.chance(0.7);
    host.indexLagMs = dice.spread(200, 2000);
    this.schedule.cureLater(() => {
      host.indexLagMs = 0;
      if (dies && this.active) host.process.kill();
    });
  }

  private pause(): void {
    const { process } = this.world.dice.pick([...this.cluster.hosts, ...this.cluster.jobs]);
    if (process.paused) return;
    this.world.coverage.count('process paused');
    process.pause();
    this.schedule.cureLater(() => process.resume());
  }

  private killClient(): void {
    if (this.cluster.jobs.size === 0) return;
    this.world.coverage.count('client killed');
    this.world.dice.pick([...this.cluster.jobs]).process.kill();
  }

  private partition(): void {
    const { dice, simulation, coverage } = this.world;
    if (this.cluster.jobs.size === 0) return;
    const client = dice.pick([...this.cluster.jobs]).host;
    for (const { name } of this.cluster.hosts) {
      if (dice.chance(0.3)) simulation.network.partition(client, name);
      if (dice.chance(0.3)) simulation.network.partition(name, client);
    }
    coverage.count('network partitioned');
    this.schedule.cureLater(() => simulation.network.heal());
  }

  private cutConnections(): void {
    const { dice, simulation, coverage } = this.world;
    const bookies = this.cluster.hosts.map(({ name }) => name);
    const clients = [...this.cluster.jobs].map(({ host }) => host);
    simulation.network.cutConnections(dice.pick([...bookies, ...clients]));
    coverage.count('connections cut');
  }

  private metadataOutage(): void {
    const { dice, coverage } = this.world;
    const { metadata, jobs } = this.cluster;
    coverage.count('metadata outage');
    if (jobs.size > 0 && dice.chance(0.6)) {
      const { store } = dice.pick([...jobs]);
      metadata.setReachable(store, false);
      this.schedule.cureLater(() => metadata.setReachable(store, true));
    } else {
      metadata.setAvailable(false);
      this.schedule.cureLater(() => metadata.setAvailable(true));
    }
  }
}

function isEnsembleChange(operation: Operation): boolean {
  const isUpdate = operation.kind === 'set' && operation.path.startsWith('/ledgers/');
  return isUpdate && operation.value.includes('"state":"open"');
}
