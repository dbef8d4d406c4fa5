import { readInt64, writeInt64 } from '@varve/runtime';

/** A key is one of these bytes, then the ids named here, each as 8 big-endian bytes. */
export const KEY_KIND = {
  checkpoint: 1,
  doubt: 2,
  /** Commit number. */
  commit: 3,
  /** First ledger id of the range. */
  collected: 4,
  /** Ledger id. */
  fence: 5,
  /** Log id. */
  entryLog: 6,
  /** Log id, offset. */
  manifest: 7,
  /** Ledger id. */
  summary: 8,
  /** Ledger id, last entry id. */
  page: 9,
  lastLogId: 10,
  scrub: 11,
} as const;

export type KeyKind = keyof typeof KEY_KIND;

export function keyOf(kind: KeyKind, ...ids: number[]): Buffer {
  const key = Buffer.allocUnsafe(1 + 8 * ids.length);
  key.writeUInt8(KEY_KIND[kind], 0);
  for (const [index, id] of ids.entries()) writeInt64(key, id, 1 + 8 * index);
  return key;
}

export function firstIdOf(key: Buffer): number {
  return readInt64(key, 1);
}

export function lastIdOf(key: Buffer): number {
  return readInt64(key, key.length - 8);
}

/** Every key that extends this one. Ids are never negative, so none starts with 0xff. */
export function keysUnder(kind: KeyKind, ...ids: number[]): { from: Buffer; to: Buffer } {
  const from = keyOf(kind, ...ids);
  return { from, to: Buffer.concat([from, Buffer.of(0xff)]) };
}
