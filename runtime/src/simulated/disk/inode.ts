import type { SeededRandom } from '../seeded-random.ts';
import { SparseBytes } from './sparse-bytes.ts';

const SECTOR_BYTES = 512;

export interface Extent {
  readonly position: number;
  readonly bytes: Buffer;
}

/** One file's bytes: those on the medium, and over them the writes that are only in a cache. */
export class Inode {
  /** As readers see it. */
  size = 0;
  private readonly medium = new SparseBytes();
  private durableSize = 0;
  /** Oldest first. */
  private unsynced: Extent[] = [];

  read(target: Buffer, position: number): number {
    const bytes = target.subarray(0, Math.max(0, this.size - position));
    this.medium.read(bytes, position);
    for (const write of this.unsynced) copyOverlap(write, { position, bytes });
    return bytes.length;
  }

  write(source: Buffer, position: number): Extent {
    const write = { position, bytes: Buffer.from(source) };
    if (source.length === 0) return write;
    this.unsynced.push(write);
    this.size = Math.max(this.size, endOf(write));
    return write;
  }

  unsyncedWrites(): Extent[] {
    return [...this.unsynced];
  }

  persist(writes: readonly Extent[]): void {
    const chosen = new Set(writes);
    const left: Extent[] = [];
    for (const write of this.unsynced) {
      if (!chosen.has(write)) {
        left.push(write);
        continue;
      }
      this.medium.write(write.bytes, write.position);
      this.durableSize = Math.max(this.durableSize, endOf(write));
      // An older write that stays in the cache must never resurface over this one.
      for (const older of left) copyOverlap(write, older);
    }
    this.unsynced = left;
  }

  dropUnsynced(): void {
    this.unsynced = [];
    this.size = this.durableSize;
  }

  flipBit(position: number): void {
    const byte = Buffer.alloc(1);
    this.read(byte, position);
    byte.writeUInt8(byte.readUInt8() ^ 1);
    if (position < this.durableSize) this.medium.write(byte, position);
    for (const write of this.unsynced) copyOverlap({ position, bytes: byte }, write);
  }

  /** Each unsynced write is lost, kept or torn, and the size meets a fate of its own. */
  losePower(random: SeededRandom): void {
    if (this.unsynced.length === 0) return;
    this.durableSize = this.survivingSize(random);
    for (const write of this.unsynced) {
      for (const { position, bytes } of survivingParts(write, random)) {
        this.medium.write(bytes.subarray(0, Math.max(0, this.durableSize - position)), position);
      }
    }
    this.dropUnsynced();
  }

  private survivingSize(random: SeededRandom): number {
    if (random.chance(1 / 2)) return this.size;
    if (random.chance(1 / 2)) return this.durableSize;
    const somewhere = random.between(this.durableSize, this.size);
    return Math.max(this.durableSize, Math.floor(somewhere / SECTOR_BYTES) * SECTOR_BYTES);
  }
}

function survivingParts(write: Extent, random: SeededRandom): Extent[] {
  if (random.chance(1 / 3)) return [];
  if (random.chance(1 / 2)) return [write];
  const survivingShare = random.fraction();
  return sectorsOf(write).filter(() => random.chance(survivingShare));
}

function sectorsOf(write: Extent): Extent[] {
  const sectors: Extent[] = [];
  for (let position = write.position; position < endOf(write); ) {
    const start = position - write.position;
    const bytes = write.bytes.subarray(start, start + SECTOR_BYTES - (position % SECTOR_BYTES));
    sectors.push({ position, bytes });
    position += bytes.length;
  }
  return sectors;
}

function endOf({ position, bytes }: Extent): number {
  return position + bytes.length;
}

function copyOverlap(from: Extent, to: Extent): void {
  const start = Math.max(from.position, to.position);
  const end = Math.min(endOf(from), endOf(to));
  if (start < end) from.bytes.copy(to.bytes, start - to.position, start - from.position, end - from.position);
}
