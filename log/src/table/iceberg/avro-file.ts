import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { crc32c, FormatError } from '@varve/runtime';
import avsc from 'avsc';

const MAGIC = Buffer.from('Obj\x01');
const SYNC = { type: 'fixed', name: 'Sync', size: 16 };
const HEADER = recordType({
  magic: { type: 'fixed', name: 'Magic', size: MAGIC.length },
  meta: { type: 'map', values: 'bytes' },
  sync: SYNC,
});
const BLOCK = recordType({ count: 'long', data: 'bytes', sync: SYNC });

function recordType(fields: Record<string, unknown>): avsc.Type {
  const schema = {
    type: 'record',
    name: 'Part',
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  };
  return avsc.Type.forSchema(schema as avsc.Schema);
}

/** Avro's container, of one block. avsc's own would leave Iceberg's field ids out of the schema in its header. */
export class AvroFile<Item> {
  private readonly type: avsc.Type;

  constructor(private readonly schema: object) {
    this.type = avsc.Type.forSchema(schema as avsc.Schema);
  }

  /** Its marker is the checksum of its data, which Avro's deflate has none of. */
  encode(items: readonly Item[], properties: Readonly<Record<string, string | number>>): Buffer {
    const data = deflateRawSync(Buffer.concat(items.map((item) => this.type.toBuffer(item))));
    const texts = { ...properties, 'avro.schema': JSON.stringify(this.schema), 'avro.codec': 'deflate' };
    const meta = Object.fromEntries(
      Object.entries(texts).map(([name, text]) => [name, Buffer.from(String(text))]),
    );
    const sync = markerOf(items.length, data);
    const block = items.length > 0 ? [BLOCK.toBuffer({ count: items.length, data, sync })] : [];
    return Buffer.concat([HEADER.toBuffer({ magic: MAGIC, meta, sync }), ...block]);
  }

  /** Of what `encode` made of some items. Throws only `FormatError`. */
  decode(file: Buffer): Item[] {
    const { count, data, sync } = blockIn(file);
    if (!markerOf(count, data).equals(sync)) throw new FormatError('BAD_CHECKSUM', 'it fails its checksum');
    const plain = inflateRawSync(data);
    let end = 0;
    return Array.from({ length: count }, () => {
      const { value, offset } = this.type.decode(plain, end);
      end = offset;
      return value;
    });
  }
}

function blockIn(file: Buffer): { count: number; data: Buffer; sync: Buffer } {
  try {
    return BLOCK.fromBuffer(file.subarray(HEADER.decode(file).offset));
  } catch (cause) {
    throw new FormatError('MALFORMED', 'it is no file of Avro', { cause });
  }
}

function markerOf(count: number, data: Buffer): Buffer {
  const marker = Buffer.from('VARVEAVR\0\0\0\0\0\0\0\0');
  marker.writeUInt32BE(count >>> 0, 8);
  marker.writeUInt32BE(crc32c(data), 12);
  return marker;
}
