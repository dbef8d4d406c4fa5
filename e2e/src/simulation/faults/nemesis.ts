import type { Operation } from '@varve/metadata';
import { sleep } from '@varve/runtime';
import type { Cluster } from '../cluster/cluster.ts';
import type { World } from '../world.ts';
import { DiskFaults } from './disk-faults.ts';
import { lopsidedFlakiness, mildFlakiness, STEADY } from './flaky-bookie.ts';

/** Causes faults for a while, and then heals them all. */
export class Nemesis {
  active = true;
  private readonly disks: DiskFaults;
  /** How to end each fault that is still in force. */
  private readonly cures = new Set<() => void>();

  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
  ) {
    this.disks = new DiskFaults(world, cluster);
  }

  async run(durationMs: number): Promise<void> {
    const { dice, simulation } = this.world;
    // Each seed has its own mix, since some bugs show only when another kind of fault is absent.
    const faults = this.repertoire().flatMap((fault) =>
      Array<() => void>(dice.pick([0, 1, 1, 3])).fill(fault),
    );
    const meanGapMs = dice.spread(80, 800);
    this.startBackgroundFaults();
    for (let leftMs = durationMs; leftMs > 0; ) {
      const gapMs = dice.between(0, 2 * meanGapMs);
      await sleep(simulation.clock, gapMs);
      leftMs -= gapMs;
      if (faults.length > 0) dice.pick(faults)();
    }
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
      this.cureLater(() => metadata.setAvailable(true));
    });
  }

  private heal(): void {
    this.active = false;
    this.disks.heal();
    for (const cure of this.cures) cure();
    this.cures.clear();
    this.cluster.metadata.faults = { lostReplyRate: 0, staleReadRate: 0 };
    for (const host of this.cluster.hosts) Object.assign(host.flakiness, STEADY);
  }

  private drain(): void {
    const host = this.world.dice.pick(this.cluster.hosts);
    this.world.coverage.count('bookie drained');
    host.setDraining(true);
    this.cureLater(() => host.setDraining(false));
  }

  private slowDisk(): void {
    const { disk } = this.world.dice.pick(this.cluster.hosts).machine;
    disk.extraLatencyMs = this.world.dice.spread(1, 30);
    this.cureLater(() => {
      disk.extraLatencyMs = 0;
    });
  }

  private slowIndex(): void {
    const { dice } = this.world;
    const host = dice.pick(this.cluster.hosts);
    const dies = dice.chance(0.7);
    host.indexLagMs = dice.spread(200, 2000);
    this.cureLater(() => {
      host.indexLagMs = 0;
      if (dies && this.active) host.process.kill();
    });
  }

  private pause(): void {
    const { process } = this.world.dice.pick([...this.cluster.hosts, ...this.cluster.jobs]);
    if (process.paused) return;
    this.world.coverage.count('process paused');
    process.pause();
    this.cureLater(() => process.resume());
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
    this.cureLater(() => simulation.network.heal());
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
      this.cureLater(() => metadata.setReachable(store, true));
    } else {
      metadata.setAvailable(false);
      this.cureLater(() => metadata.setAvailable(true));
    }
  }

  private cureLater(cure: () => void): void {
    this.cures.add(cure);
    this.world.simulation.clock.after(this.world.dice.spread(10, 5000), () => {
      if (this.cures.delete(cure)) cure();
    });
  }
}

function isEnsembleChange(operation: Operation): boolean {
  const isUpdate = operation.kind === 'set' && operation.path.startsWith('/ledgers/');
  return isUpdate && operation.value.includes('"state":"open"');
}
