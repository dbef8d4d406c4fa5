import type { Report } from './violation.ts';

/** One OffsetCommit for one partition, as its sender knows it. */
export interface Commit {
  readonly offset: number;
  /** In the classic protocol, where a later generation shuts an earlier one out. */
  readonly generation: number | undefined;
  readonly sentAt: number;
  /** Until then it may yet arrive. */
  answeredAt: number;
  outcome: 'stored' | 'refused' | 'unknown';
}

export const NO_OFFSET = -1;

/** Holds the offsets that a group is shown for one partition against the commits that it has sent. */
export class OffsetChecker {
  private readonly commits: Commit[] = [];
  /** Counts events, so that it orders them with no clock. */
  private moment = 0;
  private readUpTo = 0;

  constructor(private readonly report: Report) {}

  /** A member at `position` was given these offsets. */
  read(position: number, firstOffset: number, endOffset: number): void {
    if (firstOffset > Math.min(position, this.readUpTo))
      this.report(
        'gap',
        `a member at ${position} was given ${firstOffset}, and the group had read ${this.readUpTo}`,
      );
    if (endOffset <= position) this.report('order', `a member at ${position} went back to ${firstOffset}`);
    this.readUpTo = Math.max(this.readUpTo, endOffset);
  }

  /** Returns what takes the answer. It is never called if none comes. */
  committing(offset: number, generation?: number): (outcome: Commit['outcome']) => void {
    const answeredAt = Number.POSITIVE_INFINITY;
    const commit: Commit = { offset, generation, sentAt: ++this.moment, answeredAt, outcome: 'unknown' };
    this.commits.push(commit);
    return (outcome) => Object.assign(commit, { outcome, answeredAt: ++this.moment });
  }

  /** To be called as an OffsetFetch is sent. Returns what takes the offset that it shows. */
  fetching(): (offset: number) => void {
    const stored = this.commits.filter(({ outcome }) => outcome === 'stored');
    return (offset) => {
      const latest = stored.at(-1)?.offset;
      if (offset === NO_OFFSET) {
        if (latest !== undefined) this.report('commit lost', `the offset ${latest} has vanished`);
        return;
      }
      const sources = this.commits.filter((each) => each.offset === offset && each.outcome !== 'refused');
      if (sources.length === 0) this.report('commit invented', `no commit of ${offset} can have been stored`);
      else if (sources.every((source) => stored.some((later) => supersedes(later, source))))
        this.report('commit lost', `the offset went back from ${latest} to ${offset}`);
    };
  }
}

function supersedes(later: Commit, earlier: Commit): boolean {
  return later.sentAt > earlier.answeredAt || (later.generation ?? 0) > (earlier.generation ?? 0);
}
