import { serveBookie } from '@varve/bookie';
import { Bookie } from '@varve/bookie/node';
import { clusterIdOf, Records } from '@varve/metadata';
import type { SimulatedMetadata } from '@varve/metadata/simulated';
import { hasCode, type Runtime, sleep } from '@varve/runtime';
import type { SimulatedMachine, SimulatedProcess } from '@varve/runtime/simulated';
import type { BookieChecker } from '../checker/bookie-checker.ts';
import { type Flakiness, FlakyBookie, STEADY } from '../faults/flaky-bookie.ts';
import type { World } from '../world.ts';
import { audit } from './audit.ts';
import { ENTRY_LOG_FOLDER, isJournalWrite, JOURNAL_FINDINGS } from './bookie-signs.ts';
import { tinyTuning } from './tiny-tuning.ts';
import { WatchedBookie } from './watched-bookie.ts';
import { type DiskChange, type DiskWatcher, watchedDisk } from './watched-disk.ts';

const PORT = 3181;

/** A machine that runs one bookie, and starts it again whenever it ends. Every start is audited. */
export class BookieHost {
  readonly machine: SimulatedMachine;
  readonly flakiness: Flakiness = { ...STEADY };
  readonly diskWatchers = new Set<DiskWatcher>();
  /** Slows the index alone, so that checkpoints fall behind the journal (D6). */
  indexLagMs = 0;
  process: SimulatedProcess;
  /** Set while the process is serving. */
  private bookie: Bookie | undefined;

  constructor(
    private readonly world: World,
    private readonly metadata: SimulatedMetadata,
    private readonly checker: BookieChecker,
    readonly name: string,
    private readonly zone: string,
  ) {
    this.machine = world.simulation.machine(name);
    this.machine.disk.supportsDirectIo = world.dice.chance(0.7);
    this.process = this.start();
  }

  get serving(): boolean {
    return this.bookie !== undefined;
  }

  /** A restart forgets it. */
  setDraining(draining: boolean): void {
    this.bookie?.setDraining(draining);
  }

  async stopCleanly(): Promise<void> {
    const { bookie, process } = this;
    if (!bookie) return;
    await bookie.close().catch((error: unknown) => this.excuse(error));
    process.kill();
    this.world.coverage.count('bookie stopped cleanly');
  }

  /** Starts another bookie on the same directories, which must be turned away while the first runs (D2). */
  async startSecondProcess(): Promise<void> {
    const { bookie, process: first } = this;
    if (!bookie) return;
    const second = this.machine.start();
    first.onExit(() => second.kill());
    try {
      await this.open(second, this.recordsOf(second));
      this.world.report('D2', `two processes opened the directories of ${this.name}`);
    } catch (error) {
      if (!hasCode(error, 'SETUP')) throw error;
      this.world.coverage.count('second process refused');
    }
    second.kill();
  }

  async audit(): Promise<void> {
    if (this.bookie) await audit(this.bookie, this.checker, this.world.coverage);
  }

  private start(): SimulatedProcess {
    const process = this.machine.start();
    process.onExit(() => this.exited(process));
    this.serve(process).catch((error: unknown) => {
      this.excuse(error);
      process.kill();
    });
    return process;
  }

  private async serve(process: SimulatedProcess): Promise<void> {
    const { world, name } = this;
    const journalStarts = new Set<string>();
    const watch: DiskWatcher = (change, outcome) => {
      this.countChange(change, journalStarts);
      outcome.catch((error: unknown) => {
        if (hasCode(error, 'EIO')) void this.expectHalt(process);
      });
      for (const watcher of this.diskWatchers) watcher(change, outcome);
    };
    const disk = watchedDisk(process.disk, watch, async () => {
      if (this.indexLagMs > 0) await sleep(process.clock, this.indexLagMs);
    });
    const records = this.recordsOf(process);
    const bookie = await this.open({ ...process, disk }, records);
    const watched = new WatchedBookie(name, bookie, this.checker, world.coverage);
    const identity = { clusterId: await clusterIdOf(records, process.random), bookieName: name };
    const flaky = new FlakyBookie(world, process.clock, watched, this.flakiness);
    const { address } = await serveBookie(process, { host: name, port: PORT }, identity, flaky);
    await bookie.announce({ address, zone: this.zone });
    if (!process.alive) return;
    this.bookie = bookie;
    await this.audit();
  }

  private open(runtime: Runtime, records: Records): Promise<Bookie> {
    return Bookie.open(runtime, records, {
      name: this.name,
      dataDirectory: '/data',
      journalDirectory: '/journal',
      whenWiped: 'refuse',
      tuning: tinyTuning(this.world.dice),
    });
  }

  private recordsOf(process: SimulatedProcess): Records {
    return new Records(process, this.metadata.connect(process));
  }

  /** Only a failed fsync may keep a bookie from starting or stopping. */
  private excuse(error: unknown): void {
    const cause = hasCode(error, 'UNAVAILABLE') && error instanceof Error ? error.cause : error;
    if (!hasCode(cause, 'EIO')) this.world.report('progress', `${this.name} cannot run: ${error}`);
  }

  /** It counts turns of the process's own clock, so that a pause does not use up the allowance. */
  private async expectHalt(process: SimulatedProcess): Promise<void> {
    for (let turn = 0; turn < 100; turn++) await sleep(process.clock, 10);
    this.world.report('D1', `${this.name} lives on after a failed fsync`);
  }

  private countChange(change: DiskChange, journalStarts: Set<string>): void {
    const { coverage } = this.world;
    if (isJournalWrite(change) && change.position === 0) {
      if (journalStarts.has(change.path)) coverage.count('journal wrapped');
      journalStarts.add(change.path);
    } else if (change.path.startsWith(ENTRY_LOG_FOLDER)) {
      if (change.kind === 'create') coverage.count('entry log created');
      if (change.kind === 'remove') coverage.count('entry log removed');
    }
  }

  private exited(process: SimulatedProcess): void {
    const { coverage, dice, simulation } = this.world;
    if (!this.bookie) coverage.count('bookie crashed while starting');
    if (process.haltCause) {
      this.excuse(process.haltCause);
      coverage.count('bookie halted on a failed fsync');
    }
    for (const { message } of process.logs) {
      const finding = JOURNAL_FINDINGS.get(message);
      if (finding) coverage.count(finding);
    }
    this.bookie = undefined;
    simulation.clock.after(dice.spread(2, 1500), () => {
      this.process = this.start();
    });
  }
}
