import { shuffled } from '@varve/runtime';
import { isJournalWrite } from '../cluster/bookie-signs.ts';
import type { DiskChange, DiskWatcher } from '../cluster/watched-disk.ts';
import type { World } from '../world.ts';
import { BitRot, type DiskHost } from './bit-rot.ts';

/** A crash at a random time nearly always finds the disk idle, so most crashes wait for one of these. */
const MOMENTS: readonly ((change: DiskChange) => boolean)[] = [
  isJournalWrite,
  isJournalWrite,
  isJournalWrite,
  (change) => !isJournalWrite(change),
  ({ kind }) => kind === 'commit',
  ({ kind }) => kind === 'create' || kind === 'rename' || kind === 'remove',
];

/** About how often a bookie changes its disk before it serves. */
const CHANGES_IN_A_START = 16;

/**
 * Crashes and damage, kept within what the quorums mask. At most `Qa − 1` bookies rot, so a confirmed entry
 * keeps a sound copy. Recovery must also be able to finish. It can when every bookie answers "absent" or
 * "doubtful", or when `Qw − Qa + 1` answer "absent". So either rot is confined to last journal groups, which
 * look like torn writes, or only the bookies that rot lose power.
 */
export class DiskFaults {
  private readonly rotsAnywhere: boolean;
  private readonly rots: readonly BitRot[];
  private readonly mayLosePower: readonly DiskHost[];
  private healed = false;

  constructor(
    private readonly world: World,
    private readonly hosts: readonly DiskHost[],
    rotted: (bookie: string) => void = () => {},
  ) {
    const { dice, quorums } = world;
    const rotting = shuffled(dice, hosts).slice(0, dice.chance(0.8) ? quorums.ack - 1 : 0);
    this.rots = rotting.map((host) => new BitRot(dice, host, rotted));
    this.rotsAnywhere = rotting.length > 0 && dice.chance(0.5);
    this.mayLosePower = this.rotsAnywhere ? rotting : hosts;
  }

  /** The bookies that may lose anything, even a whole disk, since no other will lose a byte. */
  get expendable(): readonly DiskHost[] {
    return this.rotsAnywhere ? this.mayLosePower : [];
  }

  kill(): void {
    const host = this.world.dice.pick(this.hosts);
    this.atSomeMoment(host, () => {
      this.world.coverage.count('bookie killed');
      host.process.kill();
    });
  }

  powerOff(): void {
    const { dice, coverage } = this.world;
    const first = dice.pick(this.mayLosePower);
    const share = dice.pick([0, 0, 0.5, 1]);
    const hosts = this.mayLosePower.filter((host) => host === first || dice.chance(share));
    this.atSomeMoment(first, () => {
      coverage.count(hosts.length > 1 ? 'bookies lost power together' : 'bookie lost power');
      for (const host of hosts) host.machine.powerOff();
      if (dice.chance(0.4)) this.powerOffWhileStarting(first);
    });
  }

  failSync(): void {
    const folder = this.world.dice.pick(['/journal', '/data/entries', '/data/index']);
    const { disk } = this.world.dice.pick(this.hosts).machine;
    disk.failNextSync((path) => !this.healed && path.startsWith(folder));
  }

  rot(): void {
    if (this.rots.length === 0) return;
    const { dice } = this.world;
    const rot = dice.pick(this.rots);
    if (this.rotsAnywhere && dice.chance(0.4)) {
      for (let flips = dice.whole(1, 8); flips > 0; flips--) rot.strikeEntryLog();
      return;
    }
    // Soon after a write has ended, before a checkpoint makes the group redundant.
    const depth = this.rotsAnywhere ? dice.pick([1, 2, 2, 2]) : 1;
    this.during(rot.host, isJournalWrite, dice.between(0.8, 2), () => rot.strikeJournal(depth));
  }

  heal(): void {
    this.healed = true;
  }

  private powerOffWhileStarting(host: DiskHost): void {
    const { dice } = this.world;
    let changesLeft = dice.whole(1, CHANGES_IN_A_START);
    const isMoment = (): boolean => --changesLeft === 0;
    this.during(host, isMoment, dice.between(0.1, 0.7), () => host.machine.powerOff());
  }

  private atSomeMoment(host: DiskHost, strike: () => void): void {
    const { dice } = this.world;
    // A disk operation takes about half a millisecond, so this falls within it or within the next few.
    const delayMs = dice.between(0.1, dice.pick([0.5, 0.5, 0.8, 3]));
    if (dice.chance(0.15)) strike();
    else this.during(host, dice.pick(MOMENTS), delayMs, strike);
  }

  private during(
    host: DiskHost,
    isMoment: (change: DiskChange) => boolean,
    delayMs: number,
    strike: () => void,
  ): void {
    const trap: DiskWatcher = (change) => {
      if (!isMoment(change)) return;
      host.diskWatchers.delete(trap);
      this.world.simulation.clock.after(delayMs, () => {
        if (!this.healed) strike();
      });
    };
    host.diskWatchers.add(trap);
  }
}
