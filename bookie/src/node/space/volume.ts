import { type Runtime, SerialQueue, sleep } from '@varve/runtime';
import { identityFilePath } from '../identity/identity-file.ts';
import { Ballast } from './ballast.ts';
import type { SpacePlan } from './space-plan.ts';

const RETRY_MS = 1000;

/**
 * The file system under one of the bookie's directories, which other programs may fill. A failed write halts
 * the process (D1), so writers ask here first, and wait rather than meet `ENOSPC` start after start (D8).
 */
export class Volume {
  readonly ballast: Ballast;
  private readonly measurements = new SerialQueue();
  private spentBytes = 0;
  /** What was free at the last measurement, plus all that had been spent before it. */
  private allowanceBytes = 0;
  private waitingAllowed = true;

  constructor(
    private readonly runtime: Runtime,
    private readonly directory: string,
    private readonly plan: SpacePlan,
  ) {
    this.ballast = new Ballast(runtime, directory);
  }

  get freeBytes(): number {
    return this.allowanceBytes - this.spentBytes;
  }

  /** Keeps `freeBytes` true until the next measurement. */
  spend(bytes: number): void {
    this.spentBytes += bytes;
  }

  /** Measures, and drops the ballast unless there is room to flush `entryBytes`. Resolves to whether there is. */
  makeRoom(entryBytes: number): Promise<boolean> {
    const { indexBytes } = this.plan;
    // A flush leaves enough behind for the collection that may be the way out.
    const neededBytes = entryBytes > 0 ? entryBytes + indexBytes : indexBytes / 2;
    return this.measurements.run(async () => {
      await this.measure();
      if (this.freeBytes < neededBytes && this.ballast.bytes > 0) {
        this.runtime.logger.warn({ directory: this.directory }, 'the file system is full: using the ballast');
        await this.ballast.drop();
        await this.measure();
      }
      return this.freeBytes >= neededBytes;
    });
  }

  async waitForRoom(entryBytes: number): Promise<void> {
    const { clock, logger } = this.runtime;
    // If the disk cannot even be measured, the write will find out what is wrong with it.
    const hasRoom = (): Promise<boolean> => this.makeRoom(entryBytes).catch(() => true);
    if (await hasRoom()) return;
    logger.error({ directory: this.directory }, 'the file system is full: waiting until some space is freed');
    do await sleep(clock, RETRY_MS);
    while (this.waitingAllowed && !(await hasRoom()));
  }

  /** So that a stop cannot hang. A write that then fails halts the process, and the journal has its entries. */
  stopWaiting(): void {
    this.waitingAllowed = false;
  }

  private async measure(): Promise<void> {
    const spentBefore = this.spentBytes;
    // Any one file will do, and the directory itself would have all of its files counted.
    const { freeBytes } = await this.runtime.disk.space(identityFilePath(this.directory));
    this.allowanceBytes = freeBytes + spentBefore;
  }
}
