import type { Buffers } from '../buffers.ts';
import { KiB, MiB } from '../bytes.ts';

/** Smaller buffers come cheaply from Node's own pool, and larger ones are rare. */
const SMALLEST_BYTES = 4 * KiB;
const LARGEST_BYTES = 2 * MiB;
const MAX_FREE_BYTES = 16 * MiB;
/** The buffers of a size that nobody has asked for in this long are let go. */
const KEEP_MS = 5000;

/**
 * Reuses the memory of short-lived buffers. Left to the collector, they pile up by tens of megabytes, and each
 * such pile brings on a full collection.
 */
export class BufferPool implements Buffers {
  /** By size. */
  private readonly free = new Map<number, Buffer[]>();
  private freeBytes = 0;
  /** Since the last sweep. */
  private readonly sizesAsked = new Set<number>();
  /** What has been taken and not given back, with the whole of its memory. */
  private readonly taken = new WeakMap<Buffer, Buffer>();
  private nextSweep: NodeJS.Timeout | undefined;

  take(bytes: number): Buffer {
    if (bytes < SMALLEST_BYTES || bytes > LARGEST_BYTES) return Buffer.allocUnsafe(bytes);
    const size = sizeFor(bytes);
    this.sizesAsked.add(size);
    const reused = this.free.get(size)?.pop();
    if (reused) this.freeBytes -= size;
    const memory = reused ?? Buffer.allocUnsafeSlow(size);
    const buffer = memory.subarray(0, bytes);
    this.taken.set(buffer, memory);
    return buffer;
  }

  giveBack(buffer: Buffer): void {
    const memory = this.taken.get(buffer);
    if (!memory) return;
    this.taken.delete(buffer);
    if (this.freeBytes + memory.length > MAX_FREE_BYTES) return;
    const alike = this.free.get(memory.length) ?? [];
    this.free.set(memory.length, alike);
    alike.push(memory);
    this.freeBytes += memory.length;
    this.scheduleSweep();
  }

  private scheduleSweep(): void {
    this.nextSweep ??= setTimeout(() => this.sweep(), KEEP_MS).unref();
  }

  private sweep(): void {
    for (const [size, alike] of this.free) {
      if (this.sizesAsked.has(size)) continue;
      this.free.delete(size);
      this.freeBytes -= size * alike.length;
    }
    this.sizesAsked.clear();
    this.nextSweep = undefined;
    if (this.freeBytes > 0) this.scheduleSweep();
  }
}

/** There are four sizes to each doubling, so that under a quarter goes to waste. */
function sizeFor(bytes: number): number {
  const step = 2 ** (29 - Math.clz32(bytes));
  return Math.ceil(bytes / step) * step;
}
