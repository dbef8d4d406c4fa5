import { KiB } from '../../bytes.ts';

const PAGE_BYTES = 16 * KiB;
const ZEROS = Buffer.alloc(PAGE_BYTES);

/** An endless run of bytes in which zeros take no memory, so that pre-written files are cheap. */
export class SparseBytes {
  private readonly pages = new Map<number, Buffer>();

  read(target: Buffer, position: number): void {
    eachPage(target, position, (piece, index, start) => {
      (this.pages.get(index) ?? ZEROS).copy(piece, 0, start, start + piece.length);
    });
  }

  write(source: Buffer, position: number): void {
    eachPage(source, position, (piece, index, start) => {
      let page = this.pages.get(index);
      if (page === undefined) {
        if (piece.equals(ZEROS.subarray(0, piece.length))) return;
        page = Buffer.alloc(PAGE_BYTES);
        this.pages.set(index, page);
      }
      piece.copy(page, start);
    });
  }
}

function eachPage(
  bytes: Buffer,
  position: number,
  visit: (piece: Buffer, pageIndex: number, startInPage: number) => void,
): void {
  for (let done = 0; done < bytes.length; ) {
    const startInPage = (position + done) % PAGE_BYTES;
    const piece = bytes.subarray(done, done + PAGE_BYTES - startInPage);
    visit(piece, Math.floor((position + done) / PAGE_BYTES), startInPage);
    done += piece.length;
  }
}
