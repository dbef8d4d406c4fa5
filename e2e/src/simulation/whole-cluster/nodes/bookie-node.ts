import { type RepairTuning, startClusterBookie } from '@varve/bookie/cluster';
import type { Bookie } from '@varve/bookie/node';
import type { Records } from '@varve/metadata';
import { hasCode, KiB, MiB, type Teardown } from '@varve/runtime';
import { type SimulatedProcess, simulatedRpc } from '@varve/runtime/simulated';
import type { Dice } from '../../../dice.ts';
import { tinyTuning } from '../../cluster/tiny-tuning.ts';
import { type DiskWatcher, watchedDisk } from '../../cluster/watched-disk.ts';
import { Node, type Site } from './node.ts';

const DAY_MS = 86_400_000;

/** A bookie as `varve bookie` runs it, with repair and a scrub. */
export class BookieNode extends Node<Bookie> {
  readonly diskWatchers = new Set<DiskWatcher>();
  protected override readonly servesRestore = true;

  constructor(
    site: Site,
    name: string,
    zone: string | undefined,
    private readonly repair: RepairTuning,
  ) {
    super(site, name, zone);
    this.machine.disk.supportsDirectIo = site.world.dice.chance(0.7);
    this.machine.disk.capacityBytes = site.plan.diskBytes;
  }

  protected async serve(process: SimulatedProcess, records: Records, teardown: Teardown): Promise<Bookie> {
    const { name, zone, repair } = this;
    const { dice } = this.site.world;
    const watch: DiskWatcher = (change, outcome) => {
      for (const watcher of this.diskWatchers) watcher(change, outcome);
    };
    const runtime = { ...process, disk: watchedDisk(process.disk, watch, async () => {}) };
    const { bookie, close } = await startClusterBookie(runtime, records, simulatedRpc(process), {
      name,
      zone,
      dataDirectory: '/data',
      journalDirectory: '/journal',
      bookiePort: { host: name, port: 3181 },
      controlPort: { host: name, port: 3182 },
      tuning: {
        ...tinyTuning(dice),
        checkpointIntervalMs: dice.pick([300, 1500, 5000]),
        scrubIntervalMs: dice.pick([5000, DAY_MS]),
      },
      repair,
    });
    teardown.add(close);
    return bookie;
  }

  /** A write that fails ends the process (D1). */
  protected excuses(error: Error): boolean {
    if (hasCode(error, 'EIO')) this.site.world.coverage.count('bookie halted on a failed fsync');
    return hasCode(error, 'EIO', 'ENOSPC') || (error.cause instanceof Error && this.excuses(error.cause));
  }
}

/** Most seeds have no audit, which would make up for a repair that nobody requested. */
export function drawRepairTuning(dice: Dice): RepairTuning {
  return {
    graceMs: dice.pick([500, 2000, 600_000]),
    bytesPerSecond: dice.pick([16 * KiB, MiB]),
    rollPatienceMs: dice.pick([0, 1000, 3000]),
    retryMs: dice.pick([250, 500]),
    auditIntervalMs: dice.chance(0.15) ? 5000 : 30 * DAY_MS,
    auditLedgersPerSecond: 50,
    requestTimeoutMs: dice.pick([300, 1000]),
  };
}
