import type { Report } from './violation.ts';

/** Holds a group to giving each partition to one member at a time. */
export class AssignmentChecker {
  private readonly byGeneration = new Map<string, string>();
  /** By member: the epoch at which it got each of its partitions. */
  private readonly holdings = new Map<string, Map<string, number>>();
  /** By member: a partition that it had when another got it. */
  private readonly displaced = new Map<string, string>();

  constructor(private readonly report: Report) {}

  /** In the classic protocol. */
  synced(member: string, generation: number, partitions: readonly string[]): void {
    for (const partition of partitions) {
      const key = `${partition} in generation ${generation}`;
      const holder = this.byGeneration.get(key) ?? member;
      if (holder !== member) this.report('assignment', `${holder} and ${member} both have ${key}`);
      this.byGeneration.set(key, member);
    }
  }

  /** In that of KIP-848. These are all that it now reads. If two read the same, the earlier must have been put out. */
  holds(member: string, epoch: number, partitions: readonly string[]): void {
    const before = this.holdings.get(member);
    const own = new Map(partitions.map((partition) => [partition, before?.get(partition) ?? epoch]));
    this.holdings.set(member, own);
    for (const [other, theirs] of this.holdings) {
      for (const [partition, since] of other === member ? [] : own) {
        const theirSince = theirs.get(partition);
        if (theirSince !== undefined) this.displaced.set(theirSince < since ? other : member, partition);
      }
    }
  }

  /** It has given everything up, and will join afresh. */
  left(member: string): void {
    this.holdings.delete(member);
    this.displaced.delete(member);
  }

  /** To be called as a member sends a commit. Returns what to call if that is stored. */
  committing(member: string): () => void {
    const partition = this.displaced.get(member);
    return () => {
      if (partition !== undefined)
        this.report(
          'assignment',
          `${member} is still a member, and ${partition} was given away while it had it`,
        );
    };
  }
}
