import { BLOCK_BYTES, type Disk } from '@varve/runtime';

export function roundUpToBlock(bytes: number): number {
  return Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
}

/** Memory for direct I/O: allocated on first use, reused while busy, and given up when idle. */
export class AlignedBuffer {
  private memory: Buffer | undefined;

  constructor(
    private readonly disk: Disk,
    private readonly usualBytes: number,
  ) {}

  /** Whole blocks, at least `bytes` of them and at least the usual size, with arbitrary contents. */
  take(bytes = 0): Buffer {
    if (!this.memory || this.memory.length < bytes) {
      this.memory = this.disk.allocateAligned(roundUpToBlock(Math.max(bytes, this.usualBytes)));
    }
    return this.memory;
  }

  /** Memory that was taken stays valid for as long as its taker holds it. */
  release(): void {
    this.memory = undefined;
  }
}
