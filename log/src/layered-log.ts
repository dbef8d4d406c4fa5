import type { LogEntry, Span } from './entry.ts';
import { overlapOf } from './gaps.ts';
import { type IndexedLog, type Log, scanOf } from './log.ts';

/** The ways to read a partition. */
export interface Views {
  /** As it was written, where that is kept. Before that comes the compacted list, if it has taken over. */
  readonly whole: Log;
  /** The compacted list, and then what has been written since. */
  readonly compacted: Log;
  /** Like `compacted` once the list has taken over, and like `whole` until then. */
  readonly history: Log;
}

export function viewsOf(raw: IndexedLog): Views {
  return {
    whole: new LayeredLog(raw, 'whole'),
    compacted: new LayeredLog(raw, 'compacted'),
    history: new LayeredLog(raw, 'history'),
  };
}

/** Reads the compacted list up to `compactedOffset`, and the raw segments from there on. */
class LayeredLog implements Log {
  constructor(
    private readonly raw: IndexedLog,
    private readonly view: keyof Views,
  ) {}

  get startOffset(): number {
    const { compacted, startOffset, truncatedOffset } = this.raw;
    const { firstOffset } = compacted;
    if (firstOffset === undefined) return startOffset;
    const listStart = Math.max(firstOffset, truncatedOffset);
    if (this.prefersCompacted) return listStart;
    return compacted.list.isHistory ? Math.min(listStart, startOffset) : startOffset;
  }

  get compactedOffset(): number {
    const { compacted, startOffset } = this.raw;
    if (this.prefersCompacted) return compacted.endOffset;
    return compacted.list.isHistory ? Math.min(compacted.endOffset, startOffset) : 0;
  }

  get endOffset(): number {
    return this.raw.endOffset;
  }

  get terminated(): boolean {
    return this.raw.terminated;
  }

  get gaps(): readonly Span[] {
    const { gaps } = this.raw;
    if (gaps.length === 0 || this.compactedOffset === 0) return gaps;
    return overlapOf(gaps, [{ firstOffset: this.compactedOffset, endOffset: Number.POSITIVE_INFINITY }]);
  }

  peek(offset: number): LogEntry | undefined {
    if (offset >= this.compactedOffset) return this.raw.peek(offset);
    const entry = this.raw.compacted.peek(offset);
    return entry && this.clipped(entry);
  }

  /** It reads again if either list has moved from under it. */
  async read(offset: number): Promise<LogEntry[]> {
    for (;;) {
      const from = Math.max(offset, this.startOffset);
      if (from >= this.compactedOffset) {
        const entries = await this.raw.read(from);
        const wasPassed = from < this.raw.startOffset && from < this.compactedOffset;
        if (!wasPassed) return entries;
      } else {
        const entries = await this.unlessRewritten(() => this.raw.compacted.read(from));
        const below = entries?.filter(({ firstOffset }) => firstOffset < this.compactedOffset) ?? [];
        if (below.length > 0) return below.map((entry) => this.clipped(entry));
      }
    }
  }

  scan(offset: number): AsyncGenerator<LogEntry> {
    return scanOf(this, offset);
  }

  async offsetAt(timestamp: number): Promise<number> {
    for (;;) {
      const { compactedOffset } = this;
      const search = (): Promise<number> => this.raw.compacted.offsetAt(timestamp);
      const early = compactedOffset > 0 ? await this.unlessRewritten(search) : 0;
      if (early === undefined) continue;
      if (early < compactedOffset) return Math.max(early, this.startOffset);
      const late = await this.raw.offsetAt(timestamp);
      if (this.compactedOffset === compactedOffset) return Math.max(late, compactedOffset);
    }
  }

  onAppended(listener: () => void): () => void {
    return this.raw.onAppended(listener);
  }

  catchUp(offset?: number): Promise<boolean> {
    return this.raw.catchUp(offset);
  }

  private get prefersCompacted(): boolean {
    return this.view === 'history' ? this.raw.compacted.list.isHistory : this.view === 'compacted';
  }

  /** Only an entry with no records can straddle the two lists. */
  private clipped(entry: LogEntry): LogEntry {
    const { compactedOffset } = this;
    const straddles = entry.kind === 'removed' && entry.endOffset > compactedOffset;
    return straddles ? { ...entry, endOffset: compactedOffset } : entry;
  }

  /** Nothing if the read failed for a copy that has been replaced or deleted. */
  private async unlessRewritten<T>(read: () => Promise<T>): Promise<T | undefined> {
    const { stamp } = this.raw.compacted;
    try {
      return await read();
    } catch (error) {
      await this.raw.indexCurrent();
      if (this.raw.compacted.stamp === stamp) throw error;
      return undefined;
    }
  }
}
