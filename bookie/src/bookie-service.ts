import { VarveError } from '@varve/runtime';

export type BookieErrorCode =
  /** The ledger is fenced or collected: its writer must stop. */
  | 'FENCED'
  /** The bookie may have lost this ledger's fence (D5), so it takes only recovery adds for it. */
  | 'SUSPECT'
  /** The request names data that went with a wiped disk (D7). */
  | 'WRONG_INCARNATION'
  /** The entry fails its checksum, or may have been in a damaged part of the journal. */
  | 'DAMAGED'
  /** A later release stored it. It is intact, so it must never be given up as lost. */
  | 'UNKNOWN_VERSION'
  /** The ledger was deleted and its entries dropped. */
  | 'COLLECTED'
  /** The bookie is down to its reserve, and takes only essential and recovery adds (D8). */
  | 'FULL'
  | 'BAD_REQUEST'
  /** This client has been closed, so there is no use in trying again. It is never sent over the network. */
  | 'CLIENT_CLOSED'
  /** Unreachable, overloaded, stopping or too slow. The request may still take effect. */
  | 'UNAVAILABLE';

/** Whatever its code, an error says nothing about whether an entry exists (L4). */
export class BookieError extends VarveError<BookieErrorCode> {}

interface Request {
  /** The life of the bookie's disks that the ledger's ensemble names. */
  readonly incarnation: number;
}

export interface AddRequest extends Request {
  /** An encoded ledger entry, which names its ledger and id. Nobody may change it afterwards. */
  readonly entry: Buffer;
  /** Sent by recovery or repair: passes a fence, and replaces any copy that the bookie holds. */
  readonly recovery: boolean;
}

export interface ReadRequest extends Request {
  readonly ledgerId: number;
  readonly firstEntryId: number;
  readonly lastEntryId: number;
  /** The first entry comes whatever its size; later ones only while the total stays within this. */
  readonly maxBytes: number;
  /** Fences the ledger, durably, before looking (L1). */
  readonly fence: boolean;
}

/** The verdict is about `firstEntryId`. */
export type ReadReply =
  /** That entry, then later ones of the range in rising order. Striping and missed writes leave gaps. */
  | { readonly kind: 'found'; readonly entries: readonly Buffer[] }
  /** The bookie never acknowledged it. */
  | { readonly kind: 'absent' }
  /** The bookie has no copy, but once cut a journal group that could have held it (D5). */
  | { readonly kind: 'doubtful' };

/** The longest that a bookie holds a long poll, whatever is asked. */
export const MAX_WAIT_MS = 4000;

export interface LastConfirmedRequest extends Request {
  readonly ledgerId: number;
  /** Fences the ledger, durably, before answering; an unknown ledger is created fenced (L6). */
  readonly fence: boolean;
  /**
   * Holds the answer until the mark is above `pastEntryId`, the ledger is fenced or collected, or the time is
   * up. A bookie that is stopping, or has too many waiting, answers early, so the caller must pace itself.
   */
  readonly wait?: { readonly pastEntryId: number; readonly timeoutMs: number };
}

export interface PublishConfirmedRequest extends Request {
  readonly ledgerId: number;
  readonly lastConfirmed: number;
}

/** What one bookie does for ledger clients, in this process or across the network. Rejects with `BookieError`. */
export interface BookieService {
  /** Resolves once the entry is durable (D1), and its memory is free again. Adding it twice is harmless. */
  add(request: AddRequest): Promise<void>;
  read(request: ReadRequest): Promise<ReadReply>;
  /** The greatest last-confirmed mark that the bookie has been told, by an entry or explicitly; else -1. */
  lastConfirmed(request: LastConfirmedRequest): Promise<number>;
  /** How a writer that has gone quiet lets readers see its last entries (L7). */
  publishConfirmed(request: PublishConfirmedRequest): Promise<void>;
}
