import type { Buffers } from './buffers.ts';
import { KiB } from './bytes.ts';
import { FormatError } from './errors.ts';

export const FRAME_PREFIX_BYTES = 4;

/** A peer's claimed size earns it this much memory; more must be earned by sending bytes. */
const FIRST_ASSEMBLY_BYTES = 256 * KiB;
/** Such frames come in runs, which cost less to copy at once than one by one. */
const SMALL_FRAME_BYTES = 4 * KiB;
const NOTHING: Buffer = Buffer.alloc(0);

/** Cuts a byte stream into frames, each led by its size as a big-endian 32-bit number. */
export class FrameReader {
  private unread = NOTHING;
  private isUnreadBorrowed = false;
  /** The size of the frame being assembled from several chunks, once its prefix has been read. */
  private frameBytes: number | undefined;
  private assembly = NOTHING;
  private assembledBytes = 0;

  /**
   * @param pool gives the memory for the frames that are copied. Any frame may be given back to it.
   * @param trustedBytes can be raised for a peer that is trusted, which saves copying its large frames twice
   */
  constructor(
    public maxFrameBytes: number,
    private readonly pool?: Buffers,
    private readonly trustedBytes = FIRST_ASSEMBLY_BYTES,
  ) {}

  /** Memory held for bytes that `next` has not returned yet. */
  get heldBytes(): number {
    return this.unread.length + this.assembly.length;
  }

  push(chunk: Buffer): void {
    this.unread = this.unread.length === 0 ? chunk : Buffer.concat([this.unread, chunk]);
  }

  /** Like `push`, for a chunk that is good only during this call. The frames that `read` takes are its to keep. */
  borrow(chunk: Buffer, read: () => void): void {
    this.push(chunk);
    this.isUnreadBorrowed = this.unread === chunk;
    try {
      read();
    } finally {
      this.ownUnread();
    }
  }

  /**
   * The next whole frame without its prefix, if there is one. It may share memory with its neighbours.
   * Throws `TOO_LARGE` as soon as a prefix is over the limit.
   */
  next(): Buffer | undefined {
    if (this.frameBytes === undefined) {
      if (this.unread.length < FRAME_PREFIX_BYTES) return undefined;
      const frameBytes = this.unread.readUInt32BE(0);
      if (frameBytes > this.maxFrameBytes) {
        const message = `a frame of ${frameBytes} bytes is over the limit of ${this.maxFrameBytes}`;
        throw new FormatError('TOO_LARGE', message);
      }
      const end = FRAME_PREFIX_BYTES + frameBytes;
      if (frameBytes < SMALL_FRAME_BYTES && !this.pool) this.ownUnread();
      if (end <= this.unread.length && !this.isUnreadBorrowed) {
        const frame = this.unread.subarray(FRAME_PREFIX_BYTES, end);
        this.consume(end);
        return frame;
      }
      this.frameBytes = frameBytes;
      this.consume(FRAME_PREFIX_BYTES);
    }
    return this.assemble(this.frameBytes);
  }

  private assemble(frameBytes: number): Buffer | undefined {
    const taken = Math.min(this.unread.length, frameBytes - this.assembledBytes);
    const neededBytes = this.assembledBytes + taken;
    if (neededBytes > this.assembly.length) {
      const bytes = Math.min(frameBytes, Math.max(this.trustedBytes, 4 * neededBytes));
      const grown = this.pool?.take(bytes) ?? Buffer.allocUnsafe(bytes);
      if (this.assembledBytes > 0) this.assembly.copy(grown, 0, 0, this.assembledBytes);
      this.pool?.giveBack(this.assembly);
      this.assembly = grown;
    }
    this.unread.copy(this.assembly, this.assembledBytes, 0, taken);
    this.assembledBytes = neededBytes;
    this.consume(taken);
    if (this.assembledBytes < frameBytes) return undefined;

    const frame = this.assembly;
    this.frameBytes = undefined;
    this.assembly = NOTHING;
    this.assembledBytes = 0;
    return frame;
  }

  private ownUnread(): void {
    if (this.isUnreadBorrowed && this.unread.length > 0) this.unread = Buffer.from(this.unread);
    this.isUnreadBorrowed = false;
  }

  private consume(bytes: number): void {
    this.unread = bytes === this.unread.length ? NOTHING : this.unread.subarray(bytes);
  }
}
