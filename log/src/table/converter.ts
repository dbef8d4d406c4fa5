import type { Step } from '../errand.ts';
import type { TableSettings } from '../log-settings.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import type { TableMarks } from '../segments/index-records.ts';
import { objectCopyOf, type Segment } from '../segments/segment.ts';
import type { TieringScene } from '../tiering/scene.ts';
import { Conversion, type Run } from './conversion.ts';
import { isSettled, mergeableAmong } from './merging.ts';
import { type Omissions, omittedCountOf } from './parquet-segment-writer.ts';

const FIRST_MARKS = { convertedOffset: 0, mergedOffset: 0 };

/** Whether the segment's object is not Parquet, or has rows for offsets that have since been truncated or lost. */
export function needsConverting(segment: Segment, omissions: Omissions): boolean {
  const copy = objectCopyOf(segment);
  return copy !== undefined && (copy.parquet?.omittedCount ?? -1) < omittedCountOf(omissions, segment);
}

/** Decides which of a partition's raw segments to write as Parquet next. */
export class Converter {
  constructor(private readonly scene: TieringScene) {}

  async plan(): Promise<Step | undefined> {
    const { head } = this.scene.index;
    const { table: settings } = this.scene.settings();
    if (!settings || head.endOffset === 0) return undefined;
    if (!head.table?.settings || !isAlike(head.table.settings, settings)) return this.marking({ settings });
    return (
      (await this.planMending(head.table)) ??
      (await this.planConversion(head.table)) ??
      this.planMerge(head.table)
    );
  }

  private async planConversion({ convertedOffset }: TableMarks): Promise<Step | undefined> {
    const { segments } = await this.scene.index.pageAt(convertedOffset);
    const waiting = segments.filter(({ endOffset }) => endOffset > convertedOffset);
    const next = waiting.find((segment) => !objectCopyOf(segment)?.parquet);
    if (next && objectCopyOf(next)) return this.converting([next]);
    const reached = next ? next.firstOffset : (waiting.at(-1)?.endOffset ?? 0);
    return waiting[0] && waiting[0] !== next ? this.passing(convertedOffset, reached) : undefined;
  }

  private async planMending({ convertedOffset }: TableMarks): Promise<Step | undefined> {
    const { index } = this.scene;
    const { truncatedOffset = 0, gaps = [] } = index.head;
    for (const span of [{ firstOffset: truncatedOffset - 1, endOffset: truncatedOffset }, ...gaps]) {
      const endOffset = Math.min(span.endOffset, convertedOffset);
      for (let offset = Math.max(span.firstOffset, 0); offset < endOffset; ) {
        const segment = await index.segmentAt(offset);
        if (!segment) break;
        if (segment.endOffset > truncatedOffset && needsConverting(segment, index.head))
          return this.converting([segment]);
        offset = segment.endOffset;
      }
    }
    return undefined;
  }

  private async planMerge({ mergedOffset }: TableMarks): Promise<Step | undefined> {
    const { index } = this.scene;
    const settings = this.scene.settings();
    // Compaction merges what it rewrites, and counts on the bounds of the rest.
    if (settings.compaction.byPolicy || index.head.compacted?.isHistory) return undefined;
    const { segments, isFull } = await index.pageAt(mergedOffset);
    const isFinal = isFull && segments.every(isSettled);
    const run = mergeableAmong(segments, isFinal, settings);
    if (run) return this.converting(run);
    return isFinal ? this.marking({ mergedOffset: (segments.at(-1) as Segment).endOffset }) : undefined;
  }

  private converting(sources: Run): Step {
    const { bucket, tables } = this.scene.context;
    const [{ firstOffset, endOffset }] = sources;
    const advance = ({ convertedOffset }: TableMarks): Partial<TableMarks> =>
      convertedOffset === firstOffset ? { convertedOffset: endOffset } : {};
    const take = async (): Promise<void> => {
      if (!bucket || !tables) throw noObjectStore();
      await tables.conversions(() => new Conversion(this.scene, bucket, sources).run(advance));
    };
    return { dueAt: 0, take };
  }

  /** Not if an object has been found damaged meanwhile, which may have set the mark back or left a segment without one. */
  private passing(from: number, to: number): Step {
    const { index } = this.scene;
    const { filings } = index.head;
    const take = (): Promise<void> =>
      this.scene.edit((head) => {
        const isUnchanged = head.filings === filings && head.table?.convertedOffset === from;
        return {
          head: isUnchanged
            ? { ...head, table: { ...(head.table as TableMarks), convertedOffset: to } }
            : head,
        };
      });
    return { dueAt: 0, take };
  }

  private marking(fields: Partial<TableMarks>): Step {
    const take = (): Promise<void> =>
      this.scene.edit((head) => ({
        head: { ...head, table: { ...FIRST_MARKS, ...head.table, ...fields } as TableMarks },
      }));
    return { dueAt: 0, take };
  }
}

function isAlike(one: TableSettings, other: TableSettings): boolean {
  return (
    one.freshnessMs === other.freshnessMs && one.snapshotMs === other.snapshotMs && one.delta === other.delta
  );
}
