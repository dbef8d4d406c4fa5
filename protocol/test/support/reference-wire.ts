import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';

// Builds wire bytes with another library, and none of our own code.

export function written(write: (writer: BinaryWriter) => void): Buffer {
  const writer = new BinaryWriter();
  write(writer);
  return Buffer.from(writer.finish());
}

export function varint(fieldNumber: number, value: number | bigint): Buffer {
  return written((writer) => writer.tag(fieldNumber, WireType.Varint).int64(BigInt(value)));
}

export function delimited(fieldNumber: number, ...parts: (Buffer | string)[]): Buffer {
  const value = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return written((writer) => writer.tag(fieldNumber, WireType.LengthDelimited).bytes(value));
}

/** Led by their size as a big-endian 32-bit number. */
export function sized(...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(4), ...parts]);
  bytes.writeUInt32BE(bytes.length - 4);
  return bytes;
}

/** A frame as `FrameReader` returns it. */
export function frameOf(typeNumber: number, ...fields: Buffer[]): Buffer {
  return sized(varint(1, typeNumber), delimited(typeNumber, ...fields));
}

export function times(count: number, bytes: Buffer): Buffer {
  return Buffer.alloc(count * bytes.length, bytes);
}
