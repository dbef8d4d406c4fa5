import { crc32c } from '../checksum.ts';

/** A running digest of all that happened. Two runs that differ in anything differ in it. */
export class Trace {
  private high = 0;
  private low = 0;

  get digest(): string {
    return [this.high, this.low].map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('');
  }

  record(word: number): void {
    this.high = Math.imul(this.high ^ word, 0x9e3779b1) + (this.low >>> 15);
    this.low = Math.imul(this.low ^ word, 0x85ebca6b) + (this.high >>> 13) + 1;
  }

  recordBytes(bytes: Buffer): void {
    this.record(crc32c(bytes));
  }
}
