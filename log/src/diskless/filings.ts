import { SerialQueue, toError } from '@varve/runtime';
import type { PartitionLog } from '../partition-log.ts';
import { Filing, type FilingRound, type FilingScene } from './filing.ts';
import { type Slice, sizeOf } from './opening.ts';

type Run = [Slice, ...Slice[]];

/** Cuts one partition's slices into segments, and files those one at a time. */
export class Filings {
  /** Why the last try failed, if it did. */
  failure: Error | undefined;
  private readonly turns = new SerialQueue();

  constructor(
    private readonly log: PartitionLog,
    private readonly sceneOf: () => FilingScene,
    private readonly events: { filed(): void; beganToFail(error: Error): void },
  ) {}

  /** Files the slices below `endOffset`, and resolves to where the segments then end. The commit log is not told. */
  upTo(endOffset: number, round?: FilingRound): Promise<number> {
    return this.turns.run(async () => {
      try {
        for (let slices = this.nextRun(endOffset); slices; slices = this.nextRun(endOffset)) {
          await new Filing(this.sceneOf(), slices, round).run();
          this.events.filed();
        }
        this.failure = undefined;
        return this.log.index.head.endOffset;
      } catch (error) {
        if (!this.failure) this.events.beganToFail(toError(error));
        this.failure = toError(error);
        throw error;
      }
    });
  }

  private nextRun(endOffset: number): Run | undefined {
    const opening = this.log.tail?.opening;
    const filedOffset = this.log.index.head.endOffset;
    const [first, ...later] =
      opening?.slices.slice(opening.indexAt(filedOffset), opening.indexAt(endOffset)) ?? [];
    if (!first) return undefined;
    if (first.firstOffset !== filedOffset) throw new Error('another owner has filed some of the slices');
    const { segmentBytes, segmentMs } = this.log.appender.settings;
    const run: Run = [first];
    let bytes = sizeOf(first);
    for (const slice of later) {
      // Filing is due at the limits, so a cut right there would leave a sliver.
      if (bytes >= 2 * segmentBytes || slice.appendTime >= first.appendTime + 2 * segmentMs) break;
      run.push(slice);
      bytes += sizeOf(slice);
    }
    return run;
  }
}
