import type { Buffers } from '../buffers.ts';

const SCRIBBLE = 0xdd;

/** Spoils every buffer that is given back, so that a late use shows at once and not only under load. */
export class ScribblingBuffers implements Buffers {
  private readonly taken = new WeakSet<Buffer>();

  take(bytes: number): Buffer {
    const buffer = Buffer.allocUnsafe(bytes);
    this.taken.add(buffer);
    return buffer;
  }

  giveBack(buffer: Buffer): void {
    if (this.taken.delete(buffer)) buffer.fill(SCRIBBLE);
  }
}
