import { MetadataError, type Versioned } from '@varve/metadata';
import { firstIndexByReading } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import { type Head, type Page, pagePath, pageRecord } from './index-records.ts';
import type { Segment } from './segment.ts';

/** It is asked of pages too, where it must mean "this page or an earlier one has such a segment". */
export type SegmentReached = (span: Segment | Page) => boolean;

/** A partition's closed segments, as of one state of its head. */
export class SegmentPages {
  constructor(
    private readonly context: LogContext,
    private readonly headPath: string,
    private readonly head: Head,
  ) {}

  /** The first kept segment that has `reached`, and the number of its page, unless it is in the head. */
  async find(reached: SegmentReached): Promise<{ segment: Segment; pageNumber?: number } | undefined> {
    const { firstPage, endPage, recent } = this.head;
    const look = async (number: number): Promise<boolean> => reached((await this.page(number)).value);
    for (let number = await firstIndexByReading(firstPage, endPage, look); number < endPage; number++) {
      const segment = (await this.keptIn(number)).find(reached);
      if (segment) return { segment, pageNumber: number };
    }
    const segment = recent.find(reached);
    return segment && { segment };
  }

  /** The kept segments that share a page, or the head, with the first that ends after `offset`. */
  async around(offset: number): Promise<{ segments: Segment[]; isFull: boolean }> {
    const { pageNumber } = (await this.find(({ endOffset }) => endOffset > offset)) ?? {};
    return pageNumber === undefined
      ? { segments: this.head.recent, isFull: false }
      : { segments: await this.keptIn(pageNumber), isFull: true };
  }

  /** At most a page of them. */
  async oldest(): Promise<Segment[]> {
    const { firstPage, endPage, recent } = this.head;
    return firstPage < endPage ? this.keptIn(firstPage) : recent;
  }

  async *all(): AsyncGenerator<Segment> {
    for (let number = this.head.firstPage; number < this.head.endPage; number++)
      yield* await this.keptIn(number);
    yield* this.head.recent;
  }

  async page(number: number): Promise<Versioned<Page>> {
    const { cache, records } = this.context;
    const path = pagePath(this.headPath, number);
    const cacheKey = `${path}@${this.head.pageRevision ?? 0}`;
    const page = cache.pages.get(cacheKey) ?? (await records.get(pageRecord, path));
    if (!page) throw new MetadataError('METADATA_CONFLICT', `the segment page at ${path} has been deleted`);
    cache.pages.set(cacheKey, page);
    return page;
  }

  private async keptIn(number: number): Promise<Segment[]> {
    const { segments } = (await this.page(number)).value;
    return segments.filter(({ endOffset }) => endOffset > this.head.startOffset);
  }
}
