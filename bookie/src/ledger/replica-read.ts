import { BookieError, type ReadRequest } from '../bookie-service.ts';
import { type EntryHeader, verifyEntry } from '../ledger-entry.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import type { Bookies } from './bookies.ts';

export interface VerifiedEntry extends EntryHeader {
  /** The whole entry, header included. */
  readonly bytes: Buffer;
}

export type ReplicaRead = readonly VerifiedEntry[] | 'absent' | 'doubtful';

/** Asks for just this entry, and fences nothing. */
export function requestForEntry(ledgerId: number, entryId: number): Omit<ReadRequest, 'incarnation'> {
  return { ledgerId, firstEntryId: entryId, lastEntryId: entryId, maxBytes: 0, fence: false };
}

/** Reads from one bookie, and checks that what came is whole and is what was asked for (D3). */
export async function readReplica(
  bookies: Bookies,
  { name, incarnation }: BookieId,
  request: Omit<ReadRequest, 'incarnation'>,
): Promise<ReplicaRead> {
  const reply = await bookies.service(name).read({ ...request, incarnation });
  if (reply.kind !== 'found') return reply.kind;
  const entries = reply.entries.map((bytes) => ({ bytes, ...verifyEntry(bytes) }));
  const asked = ({ ledgerId, entryId }: EntryHeader): boolean =>
    ledgerId === request.ledgerId && entryId >= request.firstEntryId && entryId <= request.lastEntryId;
  if (entries[0]?.entryId === request.firstEntryId && entries.every(asked)) return entries;
  throw new BookieError('DAMAGED', `bookie ${name} returned other entries than were asked for`);
}

/** For a confirmed entry, where a bookie that has no copy is just one more that cannot help. */
export async function readCopy(
  bookies: Bookies,
  bookie: BookieId,
  request: Omit<ReadRequest, 'incarnation'>,
): Promise<readonly VerifiedEntry[]> {
  const read = await readReplica(bookies, bookie, request);
  if (typeof read === 'string') throw new Error(`bookie ${bookie.name} has no copy`);
  return read;
}
