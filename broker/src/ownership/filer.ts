import {
  type Diskless,
  Errand,
  type FilingGroup,
  type FilingRound,
  filingGroupsOf,
  isCheapestToFile,
  type Opening,
  type Pace,
  type Step,
} from '@varve/log';
import pLimit from 'p-limit';
import type { BrokerContext } from '../broker-context.ts';
import { partitionKey, topicNameOf } from '../topics/partition-key.ts';
import type { Tenure } from './tenure.ts';

const LOOK_MS = 500;
const GROWTH_TO_WEIGH = 1.2;
const RETRY_MS = 5000;
const GROUPS_AT_ONCE = 2;
const PARTITIONS_AT_ONCE = 16;
/** With more slices than this in the cluster, all are due, since each costs every broker memory. */
const MANY_SLICES = 150_000;

/** Has the diskless partitions of this broker's bundles rewritten into segments when they are due, loaded or not. */
export class Filer {
  private readonly errand: Errand;
  private readonly groupTurns = pLimit(GROUPS_AT_ONCE);
  private readonly partitionTurns = pLimit(PARTITIONS_AT_ONCE);
  /** By opening: those that are being filed, or have just failed to be. */
  private readonly notBeforeMs = new Map<number, number>();
  /** By opening: since when it has been seen to have slices. Their own times may be from a clock that was ahead. */
  private waitingSinceMs = new Map<number, number>();
  private weighedBytes = 0;
  private lookAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: BrokerContext,
    private readonly diskless: Diskless,
    private readonly tenures: () => readonly Tenure[],
  ) {
    this.errand = new Errand(context.runtime, 'file diskless writes', async () => this.plan());
    const wake = (): void => this.errand.wake();
    diskless.commits.listen({ applied: wake, skipped: wake });
  }

  stop(): void {
    this.errand.stop();
  }

  private plan(): Step | undefined {
    if (this.diskless.commits.state.sliceCount === 0) return undefined;
    const { clock } = this.context.runtime;
    return { dueAt: clock.now() + this.lookAtMs - clock.monotonic(), take: async () => this.look() };
  }

  private look(): void {
    const { clock } = this.context.runtime;
    const now = clock.now();
    const nowMs = clock.monotonic();
    const { state } = this.diskless.commits;
    this.lookAtMs = nowMs + LOOK_MS;
    for (const [id, ms] of this.notBeforeMs) if (ms <= nowMs) this.notBeforeMs.delete(id);
    const served = new Map(
      this.tenures().flatMap((tenure) => (tenure.served ? [[tenure.path, tenure]] : [])),
    );
    const waiting = [...state.openings.values()].filter(
      ({ id, bundle, slices }) => slices.length > 0 && served.has(bundle) && !this.notBeforeMs.has(id),
    );
    this.waitingSinceMs = new Map(waiting.map(({ id }) => [id, this.waitingSinceMs.get(id) ?? nowMs]));
    const isOverdue = (id: number): boolean =>
      nowMs >= (this.waitingSinceMs.get(id) ?? nowMs) + this.diskless.tuning.filingMs;
    const areAllDue = state.sliceCount > MANY_SLICES || this.wouldCostMoreLater(waiting);
    const isDue = ({ id, dueAt }: Opening): boolean => areAllDue || dueAt <= now || isOverdue(id);
    if (!waiting.some(isDue)) return;
    // Those that are nearly due come along, and share the reads.
    const isHalfway = ({ slices: [first], dueAt }: Opening): boolean =>
      2 * now >= (first?.appendTime ?? 0) + dueAt;
    const due = waiting.filter((opening) => isDue(opening) || isHalfway(opening));
    for (const { id } of due) {
      this.notBeforeMs.set(id, Number.POSITIVE_INFINITY);
      this.waitingSinceMs.delete(id);
    }
    const pace = this.diskless.paceOfFiling(due);
    for (const group of filingGroupsOf(due)) void this.groupTurns(() => this.fileGroup(group, pace, served));
  }

  /** Working that out takes a look at every slice, so it is done only when they have grown by a share. */
  private wouldCostMoreLater(waiting: readonly Opening[]): boolean {
    const bytes = waiting.reduce((sum, opening) => sum + opening.bytes, 0);
    this.weighedBytes = Math.min(this.weighedBytes, bytes);
    if (bytes <= GROWTH_TO_WEIGH * this.weighedBytes) return false;
    this.weighedBytes = bytes;
    return isCheapestToFile(waiting);
  }

  private async fileGroup(
    group: FilingGroup,
    pace: Pace,
    served: ReadonlyMap<string, Tenure>,
  ): Promise<void> {
    if (this.errand.isStopped) return;
    const { clock, logger } = this.context.runtime;
    const round = { excerpts: await this.diskless.reader.excerpt(group.ranges, pace), pace };
    const ends = new Map<number, number>();
    await this.partitionTurns.map(group.ends, async ([opening, endOffset]) => {
      const tenure = served.get(opening.bundle) as Tenure;
      // The partition keeps the cause, and shows it in its stats.
      const end = await this.file(tenure, opening, endOffset, round).catch(() => undefined);
      if (end !== undefined) ends.set(opening.id, end);
    });
    await this.diskless.reportFiled(ends).catch((err: unknown) => {
      ends.clear();
      if (!this.errand.isStopped) logger.warn({ err }, 'cannot tell the commit log what has been filed');
    });
    for (const { id } of group.ends.keys())
      this.notBeforeMs.set(id, clock.monotonic() + (ends.has(id) ? 0 : RETRY_MS));
  }

  /** Resolves to where the partition's segments end, or to nothing if it has gone or moved. */
  private async file(
    tenure: Tenure,
    opening: Opening,
    endOffset: number,
    round: FilingRound,
  ): Promise<number | undefined> {
    const name = topicNameOf(tenure.name, opening.partitionKey);
    const info = await this.context.catalog.partition(name, { create: false, reserved: true });
    if (partitionKey(info.topicId, name) !== opening.partitionKey) return undefined;
    const lease = await tenure.partitions?.lease(info);
    try {
      return await lease?.partition.owned?.stewardship?.filings.upTo(endOffset, round);
    } finally {
      lease?.release();
    }
  }
}
