import type { Dice } from '../../dice.ts';
import type { BookieHost } from '../cluster/bookie-host.ts';
import { ENTRY_LOG_FOLDER, isJournalWrite } from '../cluster/bookie-signs.ts';

/** The start of a journal group, which is never padding. */
const GROUP_HEAD_BYTES = 64;
/** Entries are packed from the start of a block, and the rest of it is padding. */
const BLOCK_HEAD_BYTES = 512;
const BLOCK_BYTES = 4096;

/** What disk faults need of a bookie's machine. */
export type DiskHost = Pick<BookieHost, 'name' | 'machine' | 'process' | 'diskWatchers'>;

interface Group {
  readonly path: string;
  readonly position: number;
  durable: boolean;
}

/** Flips bits on one bookie's disk, in the places where they matter. */
export class BitRot {
  /** The journal groups of the present run, oldest first. */
  private groups: Group[] = [];

  constructor(
    private readonly dice: Dice,
    readonly host: DiskHost,
    private readonly rotted: (bookie: string) => void,
  ) {
    host.diskWatchers.add((change, outcome) => {
      if (!isJournalWrite(change)) return;
      if (this.groups.length === 0) host.process.onExit(() => this.groups.splice(0));
      const group = { path: change.path, position: change.position ?? 0, durable: false };
      this.groups.push(group);
      outcome.then(
        () => {
          group.durable = true;
        },
        () => {},
      );
    });
  }

  /** Kills the bookie, and damages a group that it has acknowledged. At depth 1 that looks like a torn write. */
  strikeJournal(depth: number): void {
    const group = this.groups.at(-depth);
    if (!group?.durable) return;
    this.host.process.kill();
    this.flip(group.path, group.position + this.dice.below(GROUP_HEAD_BYTES));
  }

  strikeEntryLog(): void {
    const files = this.host.machine.disk.files();
    const logs = files.filter(({ path, size }) => path.startsWith(ENTRY_LOG_FOLDER) && size >= BLOCK_BYTES);
    if (logs.length === 0) return;
    const { path, size } = this.dice.pick(logs);
    const block = this.dice.below(Math.floor(size / BLOCK_BYTES));
    this.flip(path, block * BLOCK_BYTES + this.dice.below(BLOCK_HEAD_BYTES));
  }

  private flip(path: string, position: number): void {
    this.rotted(this.host.name);
    this.host.machine.disk.flipBit(path, position);
  }
}
