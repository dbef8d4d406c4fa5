import {
  crc32c,
  ObjectError,
  type ObjectStore,
  objectUrl,
  type Random,
  unknownVersion,
} from '@varve/runtime';

// A chain is to objects what a state ledger is to bookies: a series of batches, of which the first is a snapshot.
// Each is an object:  "VARVESTATE" | version u8 | checksum u32 | path size u16 | path of the list | batch
// The checksum covers the object's key and all that follows it, so that one under another key is refused (D3).
const MAGIC = Buffer.from('VARVESTATE');
const VERSION = 1;
const CHECKSUM_AT = MAGIC.length + 1;
const BODY_AT = CHECKSUM_AT + 4;
const PATH_AT = BODY_AT + 2;
const LINK_KEY = /^([^/]+\/state\/(\d+)-[0-9a-f]{16})\/(\d+)$/;

/** One object of a chain. */
export interface Link {
  readonly listPath: string;
  readonly batch: Buffer;
}

export function chainsPrefix(clusterId: string): string {
  return `${clusterId}/state/`;
}

/** The id alone could be given out again, after a restore with no backup. */
export function newChainFolder(random: Random, clusterId: string, id: number): string {
  return `${chainsPrefix(clusterId)}${id}-${random.bytes(8).toString('hex')}`;
}

export function linkKey(folder: string, number: number): string {
  return `${folder}/${number}`;
}

/** Nothing for an object that is no chain's. */
export function placeOfLink(key: string): { folder: string; id: number; number: number } | undefined {
  const [, folder, id, number] = LINK_KEY.exec(key) ?? [];
  return folder === undefined ? undefined : { folder, id: Number(id), number: Number(number) };
}

export function encodeLink(key: string, { listPath, batch }: Link): Buffer {
  const path = Buffer.from(listPath);
  const bytes = Buffer.concat([MAGIC, Buffer.alloc(PATH_AT - MAGIC.length), path, batch]);
  bytes.writeUInt8(VERSION, MAGIC.length);
  bytes.writeUInt16BE(path.length, BODY_AT);
  bytes.writeUInt32BE(checksumOf(key, bytes), CHECKSUM_AT);
  return bytes;
}

export async function readLink(store: ObjectStore, key: string): Promise<Link> {
  const bytes = await store.get(key);
  const what = `the state object ${objectUrl(store, key)}`;
  const isOurs = bytes.length >= PATH_AT && MAGIC.equals(bytes.subarray(0, MAGIC.length));
  const version = isOurs ? bytes.readUInt8(MAGIC.length) : VERSION;
  if (version > VERSION) throw unknownVersion(what, version, VERSION);
  if (!isOurs || bytes.readUInt32BE(CHECKSUM_AT) !== checksumOf(key, bytes))
    throw new ObjectError('OBJECT_DAMAGED', `${what} fails its checksum`);
  const batchAt = PATH_AT + bytes.readUInt16BE(BODY_AT);
  return { listPath: bytes.toString('utf8', PATH_AT, batchAt), batch: bytes.subarray(batchAt) };
}

function checksumOf(key: string, bytes: Buffer): number {
  return (crc32c(Buffer.from(key)) ^ crc32c(bytes.subarray(BODY_AT))) >>> 0;
}
