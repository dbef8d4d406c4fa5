import type { TopicChecker } from './topic-checker.ts';
import type { Report } from './violation.ts';

/** Holds a reader that began at the earliest offset to reading all that is kept, once and in order. */
export class ReaderChecker {
  nextOffset = 0;

  /** @param deletableOffset retention may have deleted what is below it */
  constructor(
    private readonly report: Report,
    private readonly topic: TopicChecker,
    private readonly deletableOffset: () => number,
  ) {}

  /** The topic's checker must have heard of it first. */
  read(offset: number): void {
    const { nextOffset } = this;
    if (offset < nextOffset) this.report('order', `a reader at ${nextOffset} went back to ${offset}`);
    if (offset > nextOffset && offset > this.deletableOffset()) {
      this.report('gap', `a reader at ${nextOffset} skipped to ${offset}, past messages that must be kept`);
    }
    this.nextOffset = this.topic.after(offset) ?? nextOffset;
  }
}
