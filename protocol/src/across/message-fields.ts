import { malformed } from '../format-errors.ts';
import { DELIMITED, tagOf, VARINT } from '../protobuf/wire.ts';
import { WireReader } from '../protobuf/wire-reader.ts';
import { property } from '../pulsar/common-tables.ts';
import { messageMetadata, singleMessageMetadata } from '../pulsar/metadata-tables.ts';
import { SECTION_SIZE_BYTES, sectionEnd } from '../pulsar/sized-section.ts';

/** The size of a field that is not there. */
export const ABSENT = -1;

function tagsOf({ table }: typeof messageMetadata | typeof singleMessageMetadata) {
  return {
    property: tagOf(table.properties.number, DELIMITED),
    key: tagOf(table.partitionKey.number, DELIMITED),
    isKeyBase64: tagOf(table.partitionKeyB64Encoded.number, VARINT),
    isKeyNull: tagOf(table.nullPartitionKey.number, VARINT),
    orderingKey: tagOf(table.orderingKey.number, DELIMITED),
    eventTime: tagOf(table.eventTime.number, VARINT),
    isValueNull: tagOf(table.nullValue.number, VARINT),
    // No field has the tag 0.
    payloadSize: 'payloadSize' in table ? tagOf(table.payloadSize.number, VARINT) : 0,
    isCompactedOut: 'compactedOut' in table ? tagOf(table.compactedOut.number, VARINT) : 0,
  };
}

export const LONE_TAGS = tagsOf(messageMetadata);
export const BATCHED_TAGS = tagsOf(singleMessageMetadata);
export const NAME_TAG = tagOf(property.table.key.number, DELIMITED);
export const VALUE_TAG = tagOf(property.table.value.number, DELIMITED);

/** Where the parts of a Pulsar message's metadata are. One of these reads a whole batch, and makes no objects. */
export class MessageFields {
  keyAt = 0;
  keySize = ABSENT;
  isKeyBase64 = false;
  isKeyNull = false;
  orderingKeyAt = 0;
  orderingKeySize = ABSENT;
  isValueNull = false;
  isCompactedOut = false;
  /** Zero for none. */
  eventTime = 0;
  payloadSize = ABSENT;
  propertyCount = 0;
  /** Four numbers for each property: where its name is and its size, and the same of its value. */
  readonly properties: number[] = [];
  private readonly reader: WireReader;

  constructor(
    readonly source: Buffer,
    private readonly tags: typeof LONE_TAGS,
  ) {
    this.reader = new WireReader(source, 0, 0);
  }

  /** Throws only `FormatError`. */
  read(start: number, end: number): void {
    const { reader, tags } = this;
    this.clear();
    reader.position = start;
    reader.end = end;
    while (reader.hasMore) {
      const tag = reader.tag();
      if (tag === tags.payloadSize) this.payloadSize = reader.int32();
      else if (tag === tags.property) this.readProperty();
      else if (tag === tags.eventTime) this.eventTime = Number(reader.int64());
      else if (tag === tags.isValueNull) this.isValueNull = reader.bool();
      else if (tag === tags.isKeyBase64) this.isKeyBase64 = reader.bool();
      else if (tag === tags.isKeyNull) this.isKeyNull = reader.bool();
      else if (tag === tags.isCompactedOut) this.isCompactedOut = reader.bool();
      else if (tag === tags.key) {
        this.keyAt = this.passBytes();
        this.keySize = reader.position - this.keyAt;
      } else if (tag === tags.orderingKey) {
        this.orderingKeyAt = this.passBytes();
        this.orderingKeySize = reader.position - this.orderingKeyAt;
      } else reader.skip(tag & 7);
    }
  }

  /** Reads the message at `start` of an uncompressed batch, and returns where its payload begins. Throws only `FormatError`. */
  readBatched(start: number): number {
    const payloadAt = sectionEnd(this.source, start, 'SingleMessageMetadata');
    this.read(start + SECTION_SIZE_BYTES, payloadAt);
    if (this.payloadSize >= 0 && payloadAt + this.payloadSize <= this.source.length) return payloadAt;
    throw malformed('SingleMessageMetadata.payloadSize: it lies outside the batch');
  }

  private clear(): void {
    this.keySize = ABSENT;
    this.orderingKeySize = ABSENT;
    this.payloadSize = ABSENT;
    this.isKeyBase64 = false;
    this.isKeyNull = false;
    this.isValueNull = false;
    this.isCompactedOut = false;
    this.eventTime = 0;
    this.propertyCount = 0;
  }

  private readProperty(): void {
    const { reader, properties } = this;
    const slot = 4 * this.propertyCount++;
    for (let index = slot; index < slot + 4; index++) properties[index] = 0;
    reader.countElement();
    const outerEnd = reader.enter();
    while (reader.hasMore) {
      const tag = reader.tag();
      if (tag !== NAME_TAG && tag !== VALUE_TAG) {
        reader.skip(tag & 7);
        continue;
      }
      const half = tag === NAME_TAG ? slot : slot + 2;
      const start = this.passBytes();
      properties[half] = start;
      properties[half + 1] = reader.position - start;
    }
    reader.end = outerEnd;
  }

  /** Steps over a field of bytes, and returns where they began. */
  private passBytes(): number {
    const { reader } = this;
    const outerEnd = reader.enter();
    const start = reader.position;
    reader.position = reader.end;
    reader.end = outerEnd;
    return start;
  }
}

/** Nothing unless the key is in Base64. */
export function decodedKeyOf({ source, keyAt, keySize, isKeyBase64 }: MessageFields): Buffer | undefined {
  if (!isKeyBase64 || keySize === ABSENT) return undefined;
  return Buffer.from(source.toString('latin1', keyAt, keyAt + keySize), 'base64');
}
