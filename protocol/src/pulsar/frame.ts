import { FRAME_PREFIX_BYTES, invariant } from '@varve/runtime';
import { locate, malformed } from '../format-errors.ts';
import { MessageType, type Table } from '../protobuf/message-type.ts';
import { DELIMITED, tagOf, VARINT } from '../protobuf/wire.ts';
import { WireReader } from '../protobuf/wire-reader.ts';
import { WireWriter } from '../protobuf/wire-writer.ts';
import { COMMANDS, type Command, type OutgoingCommand } from './commands/catalogue.ts';
import { SECTION_SIZE_BYTES, sectionEnd } from './sized-section.ts';

// A frame is:  frame size (4) | envelope size (4) | envelope | message, if the command carries one.
// The envelope holds the command's type in field 1, and the command in the field numbered as that type.

const TYPE_TAG = tagOf(1, VARINT);
const NO_MESSAGE: Buffer = Buffer.alloc(0);

export interface Frame {
  readonly command: Command;
  /** The rest of the frame, uncopied. Empty unless the command carries a message. */
  readonly message: Buffer;
}

interface Codec {
  readonly typeNumber: number;
  readonly body: MessageType<Table>;
}

const codecsByName = new Map<string, Codec>();
const codecsByNumber = new Map<number, Codec>();
for (const [type, { typeNumber, table }] of Object.entries(COMMANDS)) {
  const codec = { typeNumber, body: new MessageType<Table>(type, table, { type }) };
  codecsByName.set(type, codec);
  codecsByNumber.set(typeNumber, codec);
}

const writer = new WireWriter();

/** Takes a frame without its size, as `FrameReader` returns it. Throws only `FormatError`. */
export function decodeFrame(frame: Buffer): Frame {
  const end = sectionEnd(frame, 0, 'Command');
  const command = readEnvelope(new WireReader(frame, SECTION_SIZE_BYTES, end));
  return { command, message: end === frame.length ? NO_MESSAGE : frame.subarray(end) };
}

/** A whole frame, size included. */
export function encodeCommand(command: OutgoingCommand): Buffer {
  return encodeCommandHead(command, 0);
}

/** The start of a frame, which a message of `messageBytes` bytes must follow on the connection. */
export function encodeCommandHead(command: OutgoingCommand, messageBytes: number): Buffer {
  const codec = codecsByName.get(command.type);
  invariant(codec !== undefined, 'an outgoing command has a known type');
  writer.reset();
  writer.uint32(TYPE_TAG);
  writer.uint32(codec.typeNumber);
  writer.uint32(tagOf(codec.typeNumber, DELIMITED));
  codec.body.write(writer, command);

  const head = writer.finish(FRAME_PREFIX_BYTES + SECTION_SIZE_BYTES, 0);
  head.writeUInt32BE(head.length - FRAME_PREFIX_BYTES + messageBytes, 0);
  head.writeUInt32BE(head.length - FRAME_PREFIX_BYTES - SECTION_SIZE_BYTES, FRAME_PREFIX_BYTES);
  return head;
}

function readEnvelope(reader: WireReader): Command {
  try {
    if (!seekField(reader, TYPE_TAG)) throw malformed('its type is missing');
    const typeNumber = reader.int32();
    const codec = codecsByNumber.get(typeNumber);
    if (codec === undefined) return { type: 'unknown', typeNumber };
    // With no body the reader is at its end: a ping is whole, and any other command lacks a required field.
    const hasBody = seekField(reader, tagOf(typeNumber, DELIMITED));
    return (hasBody ? codec.body.read(reader) : codec.body.readFields(reader)) as Command;
  } catch (error) {
    throw locate(error, 'Command');
  }
}

/** Leaves the reader just after the tag, or at the envelope's end. Fields may come in any order. */
function seekField(reader: WireReader, wantedTag: number): boolean {
  reader.position = SECTION_SIZE_BYTES;
  while (reader.hasMore) {
    const tag = reader.tag();
    if (tag === wantedTag) return true;
    reader.skip(tag & 7);
  }
  return false;
}
