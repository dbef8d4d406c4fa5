import type { Random } from '../random.ts';

const TWO_TO_32 = 2 ** 32;
/** Enough rounds for neighbouring seeds to have nothing in common. */
const WARM_UP_ROUNDS = 16;

/** The "small fast counting" generator, sfc32. */
export class SeededRandom implements Random {
  private a = 0;
  private b: number;
  private c: number;
  private counter = 1;

  constructor(seed: number) {
    this.b = seed | 0;
    this.c = Math.floor(seed / TWO_TO_32) | 0;
    for (let round = 0; round < WARM_UP_ROUNDS; round++) this.nextWord();
  }

  fraction(): number {
    return this.nextWord() / TWO_TO_32;
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  bytes(count: number): Buffer {
    const bytes = Buffer.allocUnsafe(count);
    for (let index = 0; index < count; index++) bytes[index] = this.nextWord();
    return bytes;
  }

  between(least: number, most: number): number {
    return least + this.fraction() * (most - least);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** An independent stream, so that one user's draws do not shift another's. */
  fork(): SeededRandom {
    return new SeededRandom(this.below(2 ** 20) * TWO_TO_32 + this.nextWord());
  }

  private nextWord(): number {
    const word = (this.a + this.b + this.counter) | 0;
    this.counter = (this.counter + 1) | 0;
    this.a = this.b ^ (this.b >>> 9);
    this.b = (this.c + (this.c << 3)) | 0;
    this.c = (((this.c << 21) | (this.c >>> 11)) + word) | 0;
    return word >>> 0;
  }
}
