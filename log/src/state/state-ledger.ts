import type { LedgerEntry, LedgerWriter } from '@varve/bookie';
import { MiB, unknownVersion } from '@varve/runtime';
import { decodeChanges, StateTable } from './state-table.ts';
import type { StateWriter } from './state-writer.ts';

// A state ledger is a series of batches, of which the first is a snapshot. A batch of any size is cut into
// ledger entries:  version u8 | last u8 | piece.  It counts only if its last piece is there.
const VERSION = 1;
const HEADER_BYTES = 2;
const MAX_PIECE_BYTES = MiB;

export function ledgerStateWriter(writer: LedgerWriter): StateWriter {
  return {
    id: writer.ledgerId,
    isLong: false,
    turn: () => undefined,
    write: (batch) => writeBatch(writer, batch),
    close: () => writer.close(),
    abandon: () => writer.abandon(),
  };
}

async function writeBatch(writer: LedgerWriter, batch: Buffer): Promise<void> {
  for (let at = 0, isLast = false; !isLast; at += MAX_PIECE_BYTES) {
    const piece = batch.subarray(at, at + MAX_PIECE_BYTES);
    isLast = at + piece.length === batch.length;
    await writer.appendWith(HEADER_BYTES + piece.length, (payload) => {
      payload.set([VERSION, Number(isLast)]);
      payload.set(piece, HEADER_BYTES);
    });
  }
}

export function readPiece(ledgerId: number, payload: Buffer): { piece: Buffer; isLast: boolean } {
  const [version = 0, last] = payload;
  if (version !== VERSION) throw unknownVersion(`state ledger ${ledgerId}`, version, VERSION);
  return { piece: payload.subarray(HEADER_BYTES), isLast: Boolean(last) };
}

/** The state that a closed ledger holds, or nothing if its snapshot was never finished. */
export async function replay(ledger: {
  ledgerId: number;
  entries(): AsyncIterable<LedgerEntry>;
}): Promise<StateTable | undefined> {
  let table: StateTable | undefined;
  let pieces: Buffer[] = [];
  for await (const { payload } of ledger.entries()) {
    const { piece, isLast } = readPiece(ledger.ledgerId, payload);
    pieces.push(piece);
    if (!isLast) continue;
    table ??= new StateTable();
    for (const change of decodeChanges(Buffer.concat(pieces))) table.apply(change);
    pieces = [];
  }
  return table;
}
