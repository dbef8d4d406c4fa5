import type { RunningJob } from '@varve/runtime';
import type { Span } from '../entry.ts';
import { overlapOf } from '../gaps.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { withCompacted } from '../segments/head-edits.ts';
import type { Compacted, CompactedSegment } from '../segments/index-records.ts';
import type { Segment } from '../segments/segment.ts';
import { compactedList } from '../segments/segment-list.ts';
import { horizonOf, MAX_SEGMENTS_PER_PASS } from './dirt.ts';
import { feedOf } from './feed.ts';
import { type Group, groupsOf } from './groups.ts';
import { replacing, withMark } from './list-edits.ts';
import { Output, type Places } from './output.ts';
import { placesOf } from './places.ts';
import type { CompactionScene } from './scene.ts';
import type { Sieve } from './sieve.ts';

const NEVER = Number.POSITIVE_INFINITY;

/**
 * One run over a partition: it surveys the keys of the new records, and then rewrites the compacted list and those
 * records, a group at a time. Each group is a commit of its own. The oldest goes first, so that a record joins the list
 * only once every older one of its key has left it, and wherever the pass is cut off, any tombstone there can go (O6).
 */
export class Pass {
  /** As it was when the pass began. */
  private readonly list: Compacted;
  private readonly isHistory: boolean;
  private readonly expiredMarks: number;

  constructor(
    private readonly scene: CompactionScene,
    private readonly sieve: RunningJob<Sieve>,
  ) {
    const { byPolicy, tombstoneMs } = scene.settings().compaction;
    const now = scene.context.runtime.clock.now();
    this.list = scene.log.compacted.list;
    this.isHistory = this.list.segments.length > 0 ? this.list.isHistory : byPolicy;
    const { tombstones } = this.list;
    const unexpired = tombstones.findIndex(({ at }) => at + tombstoneMs > now);
    this.expiredMarks = unexpired < 0 ? tombstones.length : unexpired;
  }

  /** Resolves to false if it could get nowhere, for a chunked message that is not finished. */
  async compact(dirty: readonly Segment[], tableBytes: number): Promise<boolean> {
    const { scene, list } = this;
    const firstOffset = list.segments.length > 0 ? list.endOffset : (dirty[0]?.firstOffset ?? 0);
    const planned = { firstOffset, endOffset: dirty.at(-1)?.endOffset ?? firstOffset };
    if (placesOf(scene, { ...planned, lastAppendTime: 0 }).object) await scene.context.bucket?.confirm();
    const isLongest = dirty.length === MAX_SEGMENTS_PER_PASS;
    const { endOffset, goalOffset } = await this.survey(planned, tableBytes, isLongest);
    await this.aimAt(goalOffset, planned);
    if (endOffset <= firstOffset && this.expiredMarks === 0) return false;

    const fresh = dirty
      .filter((segment) => Math.max(segment.firstOffset, firstOffset) < endOffset)
      .map((segment) => ({ ...segment, endOffset: Math.min(segment.endOffset, endOffset) }));
    const groups = groupsOf([...list.segments, ...fresh], scene.settings(), this.isHistory);
    for (const group of groups) {
      const isReplaced = !this.isPaused && (await this.replace(group, firstOffset));
      if (!isReplaced) break;
    }
    return true;
  }

  /** Writes a segment again, as it is, to the places that it should be in by now. */
  async move(segment: CompactedSegment): Promise<void> {
    const { scene } = this;
    const pace = (bytes: number): Promise<void> | undefined => scene.context.bucket?.backfill.pace(bytes);
    const { segment: moved } = await this.rewrite(segment, 0, pace);
    await scene.edit((head) => replacing(head, segment, [moved], { writing: undefined }));
  }

  /**
   * Makes history of a list that was only a view. A view has no tombstones, which a reader of the raw segments may have
   * yet to meet, so all that those segments still hold is taken off the list, to be compacted again.
   */
  async makeHistory(): Promise<void> {
    const { scene, list } = this;
    const { startOffset, gaps } = scene.log.index.head;
    // The list may have records that the raw segments have lost.
    const endOffset = Math.min(Math.max(startOffset, gaps?.at(-1)?.endOffset ?? 0), list.endOffset);
    const cut = list.segments.find((each) => each.firstOffset < endOffset && endOffset < each.endOffset);
    const kept = cut ? [(await this.rewrite({ ...cut, endOffset }, 0)).segment] : [];
    const dropped = { firstOffset: cut?.firstOffset ?? endOffset, endOffset: list.endOffset };
    await scene.edit((head) => {
      const goalOffset = Math.max(head.compacted?.goalOffset ?? 0, list.endOffset);
      return replacing(head, dropped, kept, { endOffset, goalOffset, isHistory: true, writing: undefined });
    });
  }

  private get isPaused(): boolean {
    return this.scene.settings().compaction.isPaused;
  }

  /**
   * It ends early if the keys do not fit, and then the goal is beyond its end.
   * @param isLongest no pass from the same start will be given more
   */
  private async survey(
    span: Span,
    tableBytes: number,
    isLongest: boolean,
  ): Promise<{ endOffset: number; goalOffset: number }> {
    const { context, log } = this.scene;
    const { random, clock } = context.runtime;
    await this.sieve.call('begin', { tableBytes, seed: random.bytes(4).readInt32BE() });
    let fullAt: number | undefined;
    for await (const block of feedOf(context, log.index, span)) {
      this.scene.checkRunning();
      fullAt = await this.sieve.call('survey', block);
      if (fullAt !== undefined) break;
    }
    const now = fullAt === undefined && span.endOffset === log.endOffset ? clock.now() : undefined;
    const unfinishedAt = await this.sieve.call('firstUnfinished', { now });
    const startOffset = Math.max(span.firstOffset, horizonOf(log));
    // Waiting would never help, since no later survey could see further.
    const isStuck = (fullAt !== undefined || isLongest) && (unfinishedAt ?? NEVER) <= startOffset;
    if (isStuck) await this.sieve.call('spareUnfinished', undefined);
    const endOffset = (isStuck ? undefined : unfinishedAt) ?? fullAt ?? span.endOffset;
    return {
      endOffset,
      goalOffset: fullAt !== undefined && endOffset > span.firstOffset ? span.endOffset : endOffset,
    };
  }

  /** A goal that lies within what was planned gives way, since it may be beyond an unfinished message. */
  private async aimAt(offset: number, planned: Span): Promise<void> {
    await this.scene.edit((head) => {
      const earlier = head.compacted?.goalOffset ?? 0;
      return { head: withCompacted(head, { goalOffset: earlier > planned.endOffset ? earlier : offset }) };
    });
  }

  /**
   * Resolves to false if a pause has come first.
   * @param freshOffset is where the records begin that had not been compacted
   */
  private async replace(group: Group, freshOffset: number): Promise<boolean> {
    const { scene, list, isHistory } = this;
    const keepsTombstones = isHistory && scene.settings().compaction.tombstoneMs > 0;
    const expiredOffset = keepsTombstones
      ? (list.tombstones[this.expiredMarks]?.firstOffset ?? freshOffset)
      : NEVER;
    const { segment, lastTombstone } = await this.rewrite(group, expiredOffset);
    // The partition's record still names the new copies, so the next step deletes them.
    if (this.isPaused) return false;
    // Only with the last of the old segments are all the expired tombstones gone.
    const listEnd = list.segments.at(-1)?.endOffset ?? 0;
    const endsList = group.firstOffset < listEnd && group.endOffset >= listEnd;
    await scene.edit((head) => {
      const marks = (head.compacted?.tombstones ?? []).slice(endsList ? this.expiredMarks : 0);
      const now = Math.ceil(scene.context.runtime.clock.now());
      const tombstones = lastTombstone >= freshOffset ? withMark(marks, freshOffset, now) : marks;
      return replacing(head, group, [segment], { tombstones, isHistory, writing: undefined });
    });
    scene.progressed();
    return true;
  }

  private async rewrite(
    group: Group,
    expiredOffset: number,
    pace?: (bytes: number) => Promise<void> | undefined,
  ): Promise<{ segment: CompactedSegment; lastTombstone: number }> {
    const { scene, sieve } = this;
    const { firstOffset, endOffset, lastAppendTime } = group;
    const { blockBytes } = scene.context.compactor.tuning;
    const { truncatedOffset = 0 } = scene.log.index.head;
    await sieve.call('beginSegment', { firstOffset, blockBytes, truncatedOffset, expiredOffset });
    const output = await Output.begin(
      scene,
      { ...group, isHistory: this.isHistory },
      this.placesFor(group),
      truncatedOffset,
    );
    try {
      for await (const block of this.feed(group)) {
        await pace?.(block.length);
        await output.write(await sieve.call('sift', block));
      }
      const { blocks, lastTombstone } = await sieve.call('endSegment', { endOffset, lastAppendTime });
      await output.write(blocks);
      const segment = await output.finish();
      await scene.release(0);
      scene.checkRunning();
      return { segment, lastTombstone };
    } catch (error) {
      await output.abandon(error);
      throw error;
    }
  }

  private async *feed(group: Span): AsyncGenerator<Buffer> {
    const { context, log } = this.scene;
    const listEnd = this.list.segments.length > 0 ? this.list.endOffset : 0;
    for (const span of overlapOf([group], [{ firstOffset: 0, endOffset: listEnd }]))
      yield* feedOf(context, compactedList(this.list), span);
    for (const span of overlapOf([group], [{ firstOffset: listEnd, endOffset: NEVER }]))
      yield* feedOf(context, log.index, span);
  }

  private placesFor(group: Group): Places {
    const { ledger, object } = placesOf(this.scene, group);
    const { bucket } = this.scene.context;
    if (object && !bucket) throw noObjectStore();
    return { ledger, bucket: object ? bucket : undefined };
  }
}
