/** Bytes that were written and have not left yet. They are copied only as they leave. */
export class SendBuffer {
  bytes = 0;
  private pieces: Buffer[] = [];

  push(piece: Buffer): void {
    this.pieces.push(piece);
    this.bytes += piece.length;
  }

  take(mostBytes: number): Buffer {
    const taken = Buffer.allocUnsafe(Math.min(mostBytes, this.bytes));
    let filled = 0;
    let usedUp = 0;
    for (const piece of this.pieces) {
      const copied = piece.copy(taken, filled);
      filled += copied;
      if (copied < piece.length) {
        this.pieces[usedUp] = piece.subarray(copied);
        break;
      }
      usedUp++;
    }
    this.pieces.splice(0, usedUp);
    this.bytes -= taken.length;
    return taken;
  }

  clear(): void {
    this.pieces = [];
    this.bytes = 0;
  }
}
