import { KiB } from '@varve/runtime';
import type { SimulatedDisk } from '@varve/runtime/simulated';
import type { Fault, FaultSchedule } from '../../faults/fault-schedule.ts';
import type { Deployment } from '../deployment.ts';

const HOG_FOLDER = '/hog';

/** Another program fills the disks of some bookies, if they are small, and gives the space back later. */
export function spaceFaults(deployment: Deployment, schedule: FaultSchedule): Fault[] {
  const { world, plan, bookies } = deployment;
  const { dice } = world;

  function fillDisks(): void {
    const share = dice.pick([0.3, 1]);
    const leftBytes = dice.pick([0, 64, 200, 250]) * KiB;
    const disks = bookies.filter(() => dice.chance(share)).map(({ machine }) => machine.disk);
    for (const disk of disks) hog(disk, leftBytes);
    deployment.note('disks filled', { disks: disks.length, leftBytes });
    const release = (): void => {
      for (const disk of disks) disk.wipe(HOG_FOLDER);
    };
    schedule.cureLater(release, dice.spread(1000, 10_000));
  }

  return Number.isFinite(plan.diskBytes) ? [fillDisks, fillDisks] : [];
}

function hog(disk: SimulatedDisk, leftBytes: number): void {
  const bytes = disk.space('/').freeBytes - leftBytes;
  if (bytes <= 0) return;
  disk.namespace.makeDirectory(HOG_FOLDER);
  const file = disk.namespace.findOrCreate(`${HOG_FOLDER}/file`);
  file.persist([file.write(Buffer.alloc(1), file.size + bytes - 1)]);
  disk.namespace.syncDirectory(HOG_FOLDER);
}
