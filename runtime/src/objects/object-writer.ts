import { KiB } from '../bytes.ts';
import type { ObjectStore, Upload } from './object-store.ts';

const PARTS_AT_ONCE = 3;
const LEAST_ROOM_BYTES = 32 * KiB;
const GROWTH = 4;

/** Writes an object of any size, front to back. One that fits in a part takes a single request. */
export class ObjectWriter {
  /** How much it has been given. */
  bytes = 0;
  /** Filled as pieces come, since copying a whole part at once would hold up the event loop. */
  private part = Buffer.alloc(0);
  private filledBytes = 0;
  private upload: Upload | undefined;
  private partCount = 0;
  private readonly sending: Promise<void>[] = [];

  constructor(
    private readonly store: ObjectStore,
    private readonly key: string,
  ) {}

  /** The most memory that writing an object of this size takes. */
  static memoryFor(store: ObjectStore, objectBytes: number): number {
    return Math.min(2 * objectBytes, (PARTS_AT_ONCE + 2) * store.partBytes);
  }

  /** One call at a time. */
  async write(pieces: readonly Buffer[]): Promise<void> {
    for (const piece of pieces) {
      this.bytes += piece.length;
      for (let at = 0; at < piece.length; ) {
        // A full part waits for more, so that the last is never empty.
        if (this.filledBytes === this.store.partBytes) await this.send(this.take());
        this.makeRoom(piece.length - at);
        const copied = piece.copy(this.part, this.filledBytes, at);
        this.filledBytes += copied;
        at += copied;
      }
    }
  }

  async finish(): Promise<void> {
    const rest = this.take();
    if (!this.upload) return this.store.put(this.key, rest);
    await this.send(rest);
    await Promise.all(this.sending);
    await this.upload.complete();
  }

  /** After a failure: resolves when no part is on its way any more. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.sending);
  }

  private makeRoom(bytes: number): void {
    const { partBytes } = this.store;
    const neededBytes = Math.min(this.filledBytes + bytes, partBytes);
    if (neededBytes <= this.part.length) return;
    const roomBytes = this.upload
      ? partBytes
      : Math.max(LEAST_ROOM_BYTES, neededBytes, GROWTH * this.part.length);
    const grown = Buffer.allocUnsafe(Math.min(roomBytes, partBytes));
    this.part.copy(grown, 0, 0, this.filledBytes);
    this.part = grown;
  }

  private take(): Buffer {
    const taken = this.part.subarray(0, this.filledBytes);
    this.part = Buffer.alloc(0);
    this.filledBytes = 0;
    return taken;
  }

  private async send(part: Buffer): Promise<void> {
    this.upload ??= await this.store.beginUpload(this.key);
    if (this.sending.length === PARTS_AT_ONCE) await this.sending.shift();
    const sent = this.upload.putPart(this.partCount++, part);
    // Its failure is met when its turn comes.
    sent.catch(() => {});
    this.sending.push(sent);
  }
}
