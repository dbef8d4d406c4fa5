import type { Watch } from '@varve/metadata';
import type { Timer } from '@varve/runtime';
import type { Agenda } from '../registry/agenda.ts';
import { numbersUnder } from '../registry/ledger-scan.ts';
import { repairRequestFolders } from '../registry/repair-requests.ts';
import { Chore } from './chore.ts';
import { type Holdup, OBSTACLE_NAMES } from './obstacles.ts';
import type { RepairContext } from './repair-context.ts';
import { type Outcome, RepairJob } from './repair-job.ts';
import { Surge } from './surge.ts';

/** Ledgers under repair at once, so that a long one does not hold up all the short ones. */
const LANES = 4;
/** However many ledgers are held up, retrying them makes no more than a hundred attempts a second. */
const RETRY_MS_PER_JOB = 10;
/** A folder that keeps changing is listed no more often than this many of its requests could be served. */
const LISTING_MS_PER_REQUEST = 0.1;
const MAX_REPORTED_IDS = 100;

interface Folder {
  readonly watch: Watch;
  jobs: Map<number, RepairJob>;
}

/** Serves the repair requests in the folders that fall to this bookie. It has no timer while there are none. */
export class RepairQueue {
  private readonly folders = new Map<string, Folder>();
  private readonly changedFolders = new Set<string>();
  private readonly lister: Chore;
  // Each job is in one of these four.
  private readonly due = new Set<RepairJob>();
  private readonly unspread = new Set<RepairJob>();
  private readonly running = new Set<RepairJob>();
  private readonly resting = new Map<RepairJob, number>();
  private readonly surge: Surge;
  private sweepsSeen: string;
  private alarm: Timer | undefined;

  constructor(private readonly context: RepairContext) {
    const { shift, lookout, tuning } = context;
    this.surge = new Surge(shift, () => this.startJobs());
    this.sweepsSeen = sweepsOf(lookout.roster.agenda);
    this.lister = new Chore(shift, 'list the repair requests', tuning.retryMs, () => this.listChanged());
    shift.keep(lookout.watch(() => this.followRoster()));
    this.followRoster();
  }

  get holdups(): Holdup[] {
    const jobs = [...this.folders.values()].flatMap((folder) => [...folder.jobs.values()]);
    const holdups = OBSTACLE_NAMES.map((obstacle) => {
      const ledgerIds = jobs.filter((job) => job.obstacle === obstacle).map(({ ledgerId }) => ledgerId);
      return { obstacle, ledgers: ledgerIds.length, ledgerIds: ledgerIds.slice(0, MAX_REPORTED_IDS) };
    });
    return holdups.filter(({ ledgers }) => ledgers > 0);
  }

  /** Any change may have removed an obstacle. */
  private followRoster(): void {
    const { shift, lookout } = this.context;
    for (const path of repairRequestFolders()) {
      const folder = this.folders.get(path);
      const isMine = lookout.isMine(path);
      if (isMine && !folder) {
        this.folders.set(path, { watch: shift.watch(path, () => this.notice(path)), jobs: new Map() });
      } else if (folder && !isMine) {
        folder.watch.cancel();
        this.folders.delete(path);
        for (const job of folder.jobs.values()) this.forget(job);
      }
    }
    this.followSweeps();
    for (const job of this.resting.keys()) job.backoff.reset();
    this.rouse(Number.POSITIVE_INFINITY);
  }

  /** A sweep's requests are for copies that are known to be lost, and it may be over before they are listed. */
  private followSweeps(): void {
    const { agenda } = this.context.lookout.roster;
    const seen = sweepsOf(agenda);
    if (agenda.sweeps.length > 0 || seen !== this.sweepsSeen) this.surge.waive();
    this.sweepsSeen = seen;
  }

  private notice(path: string): void {
    this.changedFolders.add(path);
    this.lister.wake();
  }

  private async listChanged(): Promise<undefined> {
    const { records, shift } = this.context;
    for (const path of this.changedFolders) {
      this.changedFolders.delete(path);
      const ledgerIds = await numbersUnder(records, path).catch((error: unknown) => {
        this.changedFolders.add(path);
        throw error;
      });
      const folder = this.folders.get(path);
      if (folder) this.adopt(folder, ledgerIds);
      if (ledgerIds.length > 0) await shift.sleep(ledgerIds.length * LISTING_MS_PER_REQUEST);
    }
  }

  private adopt(folder: Folder, ledgerIds: readonly number[]): void {
    const before = folder.jobs;
    folder.jobs = new Map(ledgerIds.map((id) => [id, before.get(id) ?? new RepairJob(this.context, id)]));
    for (const [id, job] of before) if (!folder.jobs.has(id)) this.forget(job);
    const newJobs = [...folder.jobs.values()].filter(({ ledgerId }) => !before.has(ledgerId));
    for (const job of newJobs) this.due.add(job);
    this.followSweeps();
    this.surge.count(newJobs.length);
    this.startJobs();
  }

  private forget(job: RepairJob): void {
    for (const place of [this.due, this.unspread, this.resting]) place.delete(job);
  }

  /** Moves between zones come last, and one at a time. During a pause or a surge, requests only gather. */
  private startJobs(): void {
    if (this.context.lookout.roster.pause || this.surge.isHolding) return;
    while (this.running.size < LANES && !this.context.shift.isOver) {
      const isIdle = this.due.size === 0 && this.running.size === 0;
      const [job] = isIdle ? this.unspread : this.due;
      if (!job) return;
      this.forget(job);
      this.running.add(job);
      void job.attempt(() => isIdle).then((outcome) => this.settle(job, outcome));
    }
  }

  private settle(job: RepairJob, outcome: Outcome): void {
    this.running.delete(job);
    const [path, folder] = [...this.folders].find(([, { jobs }]) => jobs.get(job.ledgerId) === job) ?? [];
    if (path && folder) {
      if (outcome === 'done') {
        // The request may have been made again already, and a listing would not show the difference.
        folder.jobs.delete(job.ledgerId);
        this.notice(path);
      } else if (outcome === 'unspread') {
        job.obstacle = 'queued';
        this.unspread.add(job);
      } else {
        this.rest(job, outcome);
      }
    }
    this.startJobs();
  }

  private rest(job: RepairJob, obstacle: RepairJob['obstacle']): void {
    const { clock, logger } = this.context.runtime;
    if (obstacle === 'lost-entries' && job.obstacle !== obstacle) {
      logger.error({ ledgerId: job.ledgerId }, 'a ledger has entries with no copy left');
    }
    job.obstacle = obstacle;
    const delayMs = Math.max(job.backoff.nextDelayMs(), this.resting.size * RETRY_MS_PER_JOB);
    this.resting.set(job, clock.monotonic() + delayMs);
    this.setAlarm();
  }

  private setAlarm(): void {
    const { runtime, shift, tuning } = this.context;
    this.alarm ??= shift.after(tuning.retryMs, () => {
      this.alarm = undefined;
      this.rouse(runtime.clock.monotonic());
    });
  }

  private rouse(untilMs: number): void {
    for (const [job, dueAtMs] of this.resting) {
      if (dueAtMs > untilMs) continue;
      this.resting.delete(job);
      this.due.add(job);
    }
    if (this.resting.size > 0) this.setAlarm();
    this.startJobs();
  }
}

/** It changes whenever a sweep is ordered or finished. */
function sweepsOf({ lastSerial, sweeps }: Agenda): string {
  return `${lastSerial}/${sweeps.length}`;
}
