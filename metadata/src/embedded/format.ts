import { crc32c, FormatError, type KeyValueStore, unknownVersion } from '@varve/runtime';
import { MetadataError, type StoredNode } from '../store.ts';
import { nameOf, parentOf } from '../tree/node-paths.ts';

// Key                          Value
// `format`                     format version (u32)
// `n` path                     CRC-32C of the key and the rest (u32), node version (u32), the node's bytes
// `c` parent path, 0x00, name  nothing
// `m` commit number (i64)      nothing; see commit-chain.ts
//
// Names have keys of their own, so that a listing reads neither values nor grandchildren.

const FORMAT_VERSION = 1;
const FORMAT_KEY = Buffer.from('format');
const CHECKSUM_BYTES = 4;
const NODE_HEADER_BYTES = CHECKSUM_BYTES + 4;

/** Stamps a new store with this build's format, and refuses one that a newer build has stamped. */
export async function settleFormat(keyValues: KeyValueStore, directory: string): Promise<void> {
  const what = `the metadata store in ${directory}`;
  const stored = await keyValues.get(FORMAT_KEY);
  if (!stored) {
    const value = Buffer.alloc(4);
    value.writeUInt32BE(FORMAT_VERSION);
    await keyValues.commit([{ kind: 'put', key: FORMAT_KEY, value }]);
    return;
  }
  if (stored.length < 4) throw new FormatError('MALFORMED', `${what} has an unreadable format version`);
  const found = stored.readUInt32BE(0);
  if (found > FORMAT_VERSION) throw unknownVersion(what, found, FORMAT_VERSION);
}

export function nodeKey(path: string): Buffer {
  return Buffer.from(`n${path}`);
}

export function nameKey(path: string): Buffer {
  return Buffer.from(`c${parentOf(path)}\x00${nameOf(path)}`);
}

/** Each key in the range is `from` followed by the name of a child. */
export function nameKeysUnder(parent: string): { from: Buffer; to: Buffer } {
  return { from: Buffer.from(`c${parent}\x00`), to: Buffer.from(`c${parent}\x01`) };
}

export function encodeNode(path: string, node: StoredNode): Buffer {
  const bytes = Buffer.allocUnsafe(NODE_HEADER_BYTES + node.value.length);
  bytes.writeUInt32BE(node.version, CHECKSUM_BYTES);
  node.value.copy(bytes, NODE_HEADER_BYTES);
  bytes.writeUInt32BE(checksumOf(path, bytes), 0);
  return bytes;
}

export function decodeNode(path: string, bytes: Buffer): StoredNode {
  if (bytes.length < NODE_HEADER_BYTES || bytes.readUInt32BE(0) !== checksumOf(path, bytes)) {
    throw new MetadataError('METADATA_CORRUPT', `the node at ${path} fails its checksum`);
  }
  return { value: bytes.subarray(NODE_HEADER_BYTES), version: bytes.readUInt32BE(CHECKSUM_BYTES) };
}

/** Covers the node's identity as well as its content (D3). */
function checksumOf(path: string, bytes: Buffer): number {
  return crc32c(bytes.subarray(CHECKSUM_BYTES), crc32c(nodeKey(path)));
}
