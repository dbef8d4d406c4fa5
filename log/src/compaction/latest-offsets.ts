import type { KeyDigest } from './key-digest.ts';

const WORDS_PER_SLOT = 3;
const OFFSET_WORD = 2;
const SLOT_BYTES = 4 * WORDS_PER_SLOT;
/** Past this, a search for an absent key grows long quickly. */
const MAX_LOAD = 0.8;
const LONGEST_REACH = 2 ** 31 - 2;

export function tableBytesFor(keyCount: number): number {
  return SLOT_BYTES * (Math.ceil(keyCount / MAX_LOAD) + 1);
}

/**
 * From the digests of keys to their latest offsets, in a fixed amount of memory. A digest's first word picks the slot,
 * and the other two are stored, so two keys are confused only if 64 bits agree and they also land side by side.
 */
export class LatestOffsets {
  private readonly words: Int32Array<ArrayBuffer>;
  private readonly slotCount: number;
  private keyCount = 0;
  /** Never read. It keeps the compiler from dropping the loads of `warm`. */
  lastSeen = 0;
  /** A slot holds its offset less this, which leaves zero for an empty one. */
  private base: number | undefined;

  constructor(bytes: number) {
    this.slotCount = Math.max(1, Math.floor(bytes / SLOT_BYTES));
    this.words = new Int32Array(this.slotCount * WORDS_PER_SLOT);
  }

  get isEmpty(): boolean {
    return this.keyCount === 0;
  }

  /** Whether it can take so many more keys, with offsets below `endOffset`. */
  hasRoomFor(keyCount: number, endOffset: number): boolean {
    const isInReach = endOffset - (this.base ?? endOffset) <= LONGEST_REACH;
    return isInReach && this.keyCount + keyCount <= MAX_LOAD * this.slotCount;
  }

  /** Brings their slots into the processor's cache. Loads that decide no branch overlap, where those of `find` cannot. */
  warm(digests: readonly KeyDigest[]): void {
    const { words } = this;
    let seen = 0;
    for (const digest of digests) seen ^= words[this.homeOf(digest)] as number;
    this.lastSeen = seen;
  }

  /** Offsets come in rising order. */
  set(digest: KeyDigest, offset: number): void {
    const { words } = this;
    const at = this.find(digest);
    if (words[at + OFFSET_WORD] === 0) this.keyCount++;
    this.base ??= offset - 1;
    words[at] = digest.second;
    words[at + 1] = digest.third;
    words[at + OFFSET_WORD] = offset - this.base;
  }

  /** -1 for a key that it lacks. */
  get(digest: KeyDigest): number {
    const stored = this.words[this.find(digest) + OFFSET_WORD] as number;
    return stored === 0 ? -1 : stored + (this.base ?? 0);
  }

  /** It must not be used again. Its memory passes to a new object, which needs no full collection to be freed. */
  release(): void {
    const { buffer } = this.words;
    structuredClone(buffer, { transfer: [buffer] });
  }

  /** The first word of the key's slot, or of the empty one where it belongs. */
  private find(digest: KeyDigest): number {
    const { words } = this;
    const { second, third } = digest;
    let at = this.homeOf(digest);
    while (words[at + OFFSET_WORD] !== 0) {
      if (words[at] === second && words[at + 1] === third) break;
      at += WORDS_PER_SLOT;
      if (at === words.length) at = 0;
    }
    return at;
  }

  private homeOf({ first }: KeyDigest): number {
    return ((first >>> 1) % this.slotCount) * WORDS_PER_SLOT;
  }
}
