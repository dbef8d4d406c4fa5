import type { Disk, DiskSpace } from '@varve/runtime';
import { type Directories, isWithin } from '../directories.ts';
import type { Journal } from '../journal/journal.ts';
import type { LedgerStorage } from '../storage/ledger-storage.ts';
import type { SpacePlan } from './space-plan.ts';
import type { Volume } from './volume.ts';

export interface FootprintParts {
  readonly disk: Disk;
  readonly directories: Directories;
  readonly plan: SpacePlan;
  readonly volume: Volume;
  readonly storage: LedgerStorage;
  readonly journal: Journal;
}

/** What the bookie takes of its disks, and what it has promised to take. Reading it costs no I/O. */
export class Footprint {
  private readonly journalIsInData: boolean;
  private readonly ringBytes: number;
  private journalSpace: DiskSpace = { usedBytes: 0, freeBytes: 0, totalBytes: 0 };
  private indexBytes = 0;
  private logBytesAtIndexMeasurement = 0;

  constructor(private readonly parts: FootprintParts) {
    const { directories, plan } = parts;
    this.journalIsInData = isWithin(directories.data, directories.journal);
    this.ringBytes = plan.tuning.journalFileBytes * plan.tuning.journalFileCount;
  }

  get usedBytes(): number {
    return this.bytesBesidesJournal + (this.journalIsInData ? this.journalSpace.usedBytes : 0);
  }

  /** Accepted, and not in an entry log yet. Counting them is what stops a burst from overshooting. */
  get promisedBytes(): number {
    return this.parts.journal.waitingBytes + this.parts.storage.unflushedBytes;
  }

  get roomUnderCap(): number {
    const { plan, journal } = this.parts;
    const journalBytes = this.ringBytes + journal.stretchedBytes + journal.waitingStretchBytes;
    const takenBytes = this.bytesBesidesJournal + (this.journalIsInData ? journalBytes : 0);
    return plan.maxDiskBytes - takenBytes - this.promisedBytes;
  }

  /** The journal may or may not share the data's file system, so both must have room for it to grow. */
  get roomOnDisk(): number {
    const { volume, journal } = this.parts;
    const growthBytes = Math.max(0, this.ringBytes - this.journalSpace.usedBytes);
    if (this.journalSpace.freeBytes < growthBytes) return 0;
    return volume.freeBytes - growthBytes - journal.waitingStretchBytes - this.promisedBytes;
  }

  /** The index has many files, so unless `thorough` it is measured only when the logs have changed much. */
  async measure(thorough: boolean): Promise<void> {
    const { disk, directories, plan, volume, storage } = this.parts;
    this.journalSpace = await disk.space(directories.journal);
    await volume.makeRoom(storage.unflushedBytes);
    const { logBytes } = storage;
    if (!thorough && Math.abs(logBytes - this.logBytesAtIndexMeasurement) < plan.stepBytes / 2) return;
    this.logBytesAtIndexMeasurement = logBytes;
    this.indexBytes = (await disk.space(directories.index)).usedBytes;
  }

  private get bytesBesidesJournal(): number {
    return this.parts.storage.logBytes + this.indexBytes + this.parts.volume.ballast.bytes;
  }
}
