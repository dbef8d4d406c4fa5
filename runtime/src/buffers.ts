/** Memory for the bytes that pass through a process, which may be reused once it is given back. */
export interface Buffers {
  /** Its contents are arbitrary. It need not be given back. */
  take(bytes: number): Buffer;
  /** Nobody may use it, or a part of it, after this. One that did not come from `take` is left alone. */
  giveBack(buffer: Buffer): void;
}
