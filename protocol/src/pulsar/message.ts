import { crc32c, FormatError, invariant } from '@varve/runtime';
import { malformed } from '../format-errors.ts';
import { WireReader } from '../protobuf/wire-reader.ts';
import { WireWriter } from '../protobuf/wire-writer.ts';
import {
  type Compression,
  type MessageMetadata,
  messageMetadata,
  type OutgoingMessageMetadata,
} from './metadata-tables.ts';
import { SECTION_SIZE_BYTES, sectionEnd } from './sized-section.ts';

// A message is:  0x0e02 | size (4) | broker-entry metadata     only from a broker, to a client that asked
//                0x0e01 | CRC32C (4) of all that follows       left out by old clients
//                size (4) | metadata | payload

const BROKER_ENTRY_MAGIC = 0x0e02;
const CHECKSUM_MAGIC = 0x0e01;
const MAGIC_BYTES = 2;
const CHECKSUM_HEADER_BYTES = MAGIC_BYTES + 4;

export interface Message {
  readonly metadata: MessageMetadata;
  /** Still compressed or encrypted, if the metadata says so. */
  readonly payload: Buffer;
  /** The message as it is stored and delivered: from the checksum's magic number to the end. */
  readonly checksummed: Buffer;
}

const writer = new WireWriter();

/** Verifies the checksum, and copies nothing unless it has to add one. Throws only `FormatError`. */
export function decodeMessage(message: Buffer): Message {
  const sent = withoutBrokerEntryMetadata(message);
  if (!startsWith(sent, CHECKSUM_MAGIC)) {
    return readMessage(seal(Buffer.concat([Buffer.alloc(CHECKSUM_HEADER_BYTES), sent])));
  }
  if (sent.length < CHECKSUM_HEADER_BYTES) throw malformed('Message.checksum: it is cut short');
  if (sent.readUInt32BE(MAGIC_BYTES) !== checksumOf(sent)) {
    throw new FormatError('BAD_CHECKSUM', 'Message.checksum: it does not match the message');
  }
  return readMessage(sent);
}

/** Takes apart the `checksummed` of an earlier `decodeMessage`, without verifying it again. */
export function readMessage(checksummed: Buffer): Message {
  const metadata = readMetadata(checksummed);
  return { metadata, payload: checksummed.subarray(metadataEnd(checksummed)), checksummed };
}

/** Like `readMessage`, for the metadata alone. */
export function readMetadata(checksummed: Buffer): MessageMetadata {
  if (!startsWith(checksummed, CHECKSUM_MAGIC)) throw malformed('Message.checksum: it is missing');
  const start = CHECKSUM_HEADER_BYTES + SECTION_SIZE_BYTES;
  return messageMetadata.readFields(new WireReader(checksummed, start, metadataEnd(checksummed)));
}

/** The bytes that `readMetadata` reads. */
export function metadataSection(checksummed: Buffer): Buffer {
  return checksummed.subarray(CHECKSUM_HEADER_BYTES + SECTION_SIZE_BYTES, metadataEnd(checksummed));
}

/** Always with a checksum, since the Go client discards a message that has none. */
export function encodeMessage(metadata: OutgoingMessageMetadata, payload: Uint8Array): Buffer {
  const metadataStart = CHECKSUM_HEADER_BYTES + SECTION_SIZE_BYTES;
  writer.reset();
  messageMetadata.writeFields(writer, metadata);
  const message = writer.finish(metadataStart, payload.length);
  const payloadStart = message.length - payload.length;
  message.writeUInt32BE(payloadStart - metadataStart, CHECKSUM_HEADER_BYTES);
  message.set(payload, payloadStart);
  return seal(message);
}

/** Like `encodeMessage`, for a payload that is the rest of `buffer`, after room enough for the metadata. */
export function encodeMessageInPlace(
  metadata: OutgoingMessageMetadata,
  buffer: Buffer,
  payloadStart: number,
): Buffer {
  const metadataStart = CHECKSUM_HEADER_BYTES + SECTION_SIZE_BYTES;
  writer.reset();
  messageMetadata.writeFields(writer, metadata);
  const head = writer.finish(metadataStart, 0);
  invariant(head.length <= payloadStart, 'there is room for the metadata');
  head.writeUInt32BE(head.length - metadataStart, CHECKSUM_HEADER_BYTES);
  const message = buffer.subarray(payloadStart - head.length);
  message.set(head);
  return seal(message);
}

/** A stored message with another payload. The rest of its metadata stays as its producer wrote it. */
export function withPayload(
  checksummed: Buffer,
  payload: Buffer,
  compression: Compression,
  uncompressedSize: number,
): Buffer {
  const { table } = messageMetadata;
  const section = metadataSection(checksummed);
  const reader = new WireReader(section, 0, section.length);
  const fields: Buffer[] = [];
  for (let start = 0; reader.hasMore; start = reader.position) {
    const tag = reader.tag();
    reader.skip(tag & 7);
    const isReplaced = [table.compression.number, table.uncompressedSize.number].includes(tag >>> 3);
    if (!isReplaced) fields.push(section.subarray(start, reader.position));
  }
  writer.reset();
  if (compression !== 'none') table.compression.write(writer, compression);
  table.uncompressedSize.write(writer, uncompressedSize);
  return assembleMessage(Buffer.concat([...fields, writer.finish(0, 0)]), payload);
}

/** Of metadata that is encoded already. */
export function assembleMessage(metadata: Uint8Array, payload: Uint8Array): Buffer {
  const message = Buffer.concat([
    Buffer.alloc(CHECKSUM_HEADER_BYTES + SECTION_SIZE_BYTES),
    metadata,
    payload,
  ]);
  message.writeUInt32BE(metadata.length, CHECKSUM_HEADER_BYTES);
  return seal(message);
}

function withoutBrokerEntryMetadata(message: Buffer): Buffer {
  if (!startsWith(message, BROKER_ENTRY_MAGIC)) return message;
  return message.subarray(sectionEnd(message, MAGIC_BYTES, 'BrokerEntryMetadata'));
}

/** A size cannot be mistaken for a magic number: it would have to be over 200 MB. */
function startsWith(message: Buffer, magic: number): boolean {
  return message.length >= MAGIC_BYTES && message.readUInt16BE(0) === magic;
}

function metadataEnd(checksummed: Buffer): number {
  return sectionEnd(checksummed, CHECKSUM_HEADER_BYTES, 'MessageMetadata');
}

function checksumOf(message: Buffer): number {
  return crc32c(message.subarray(CHECKSUM_HEADER_BYTES));
}

/** Fills in the room that was left for the checksum's header. */
function seal(message: Buffer): Buffer {
  message.writeUInt16BE(CHECKSUM_MAGIC, 0);
  message.writeUInt32BE(checksumOf(message), MAGIC_BYTES);
  return message;
}
