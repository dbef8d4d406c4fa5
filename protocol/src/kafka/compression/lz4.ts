import { KiB } from '@varve/runtime';
import { xxHash32 } from 'js-xxhash';
import * as block from '../../compression/lz4.ts';
import { Reader } from '../wire/reader.ts';
import { joined, overLimit } from './framing.ts';

// An LZ4 frame is:  magic (4) | flags | greatest block size | content size (0 or 8) | checksum of those three (1)
//                   then size (4) | bytes | checksum (0 or 4) for each block
//                   then 0 (4) | checksum of the content (0 or 4)
// Its numbers are little-endian.

const MAGIC = 0x184d2204;
const MAGIC_BYTES = 4;
const VERSION_1 = 0x40;
const INDEPENDENT_BLOCKS = 0x20;
const HAS_BLOCK_CHECKSUMS = 0x10;
const HAS_CONTENT_SIZE = 0x08;
const HAS_CONTENT_CHECKSUM = 0x04;
const OPTIONAL_FLAGS = HAS_BLOCK_CHECKSUMS | HAS_CONTENT_SIZE | HAS_CONTENT_CHECKSUM;
/** Added to the size of a block that is not compressed. */
const STORED = 2 ** 31;

const BLOCK_BYTES_BY_CODE = new Map(
  [0x40, 0x50, 0x60, 0x70].map((code, index) => [code, 64 * KiB * 4 ** index]),
);
const OUR_DESCRIPTOR = Buffer.from([VERSION_1 | INDEPENDENT_BLOCKS, 0x40]);
const OUR_BLOCK_BYTES = 64 * KiB;

interface Header {
  readonly flags: number;
  readonly blockBytes: number;
  readonly contentBytes: number | undefined;
}

export function compress(data: Buffer): Buffer {
  const parts = [word(MAGIC), OUR_DESCRIPTOR, Buffer.from([checksumOfDescriptor(OUR_DESCRIPTOR)])];
  for (let start = 0; start < data.length; start += OUR_BLOCK_BYTES) {
    const plain = data.subarray(start, start + OUR_BLOCK_BYTES);
    const packed = block.compress(plain);
    if (packed.length < plain.length) parts.push(word(packed.length), packed);
    else parts.push(word(STORED + plain.length), plain);
  }
  return Buffer.concat([...parts, word(0)]);
}

export function decompress(data: Buffer, limitBytes: number): Buffer {
  const reader = new Reader(data);
  const { flags, blockBytes, contentBytes } = readHeader(reader);
  const parts: Buffer[] = [];
  let total = 0;
  for (let stated = readWord(reader); stated !== 0; stated = readWord(reader)) {
    reader.claimElements(1);
    const bytes = reader.bytes(stated % STORED);
    if (flags & HAS_BLOCK_CHECKSUMS) verify(reader, bytes);
    const size = stated >= STORED ? bytes.length : block.measure(bytes);
    if (size === 0 || Math.max(size, bytes.length) > blockBytes)
      throw new Error('a block is empty, or too large');
    total += size;
    if (total > limitBytes) throw overLimit(limitBytes);
    parts.push(stated >= STORED ? bytes : block.decompress(bytes, size));
  }
  const content = joined(parts);
  if (flags & HAS_CONTENT_CHECKSUM) verify(reader, content);
  if (reader.remaining > 0) throw new Error('it goes on after its end');
  if (total !== (contentBytes ?? total))
    throw new Error(`it holds ${total} bytes instead of ${contentBytes}`);
  return content;
}

function readHeader(reader: Reader): Header {
  if (readWord(reader) !== MAGIC) throw new Error('it is not a frame');
  const flags = reader.int8();
  const blockBytes = BLOCK_BYTES_BY_CODE.get(reader.int8());
  // Java's client reads no block that refers to an earlier one.
  if ((flags & ~OPTIONAL_FLAGS) !== (VERSION_1 | INDEPENDENT_BLOCKS) || blockBytes === undefined)
    throw new Error('it is not of version 1, with independent blocks and no dictionary');
  const contentBytes = flags & HAS_CONTENT_SIZE ? Number(reader.bytes(8).readBigUInt64LE()) : undefined;
  const descriptor = reader.source.subarray(MAGIC_BYTES, reader.position);
  if ((reader.int8() & 0xff) !== checksumOfDescriptor(descriptor)) throw new Error('its header is damaged');
  return { flags, blockBytes, contentBytes };
}

function checksumOfDescriptor(descriptor: Buffer): number {
  return (xxHash32(descriptor) >>> 8) & 0xff;
}

function verify(reader: Reader, bytes: Buffer): void {
  if (readWord(reader) !== xxHash32(bytes)) throw new Error('a checksum does not match');
}

function readWord(reader: Reader): number {
  return reader.source.readUInt32LE(reader.skip(4));
}

function word(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value);
  return bytes;
}
