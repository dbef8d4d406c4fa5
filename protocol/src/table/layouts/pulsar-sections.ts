import { asBuffer } from '@varve/runtime';
import { type LONE_TAGS, NAME_TAG, VALUE_TAG } from '../../across/message-fields.ts';
import type { Sink } from '../../across/sink.ts';
import { malformed } from '../../format-errors.ts';
import type { Reader } from '../../kafka/wire/reader.ts';
import { VARINT } from '../../protobuf/wire.ts';
import { WireReader } from '../../protobuf/wire-reader.ts';
import { messageMetadata, singleMessageMetadata } from '../../pulsar/metadata-tables.ts';
import type { BatchPlace, Content, Header } from './layout.ts';

// The recipe of a section of metadata has a step for each field, in order. Stored files have these numbers.
const END = 0;
/** Then the field's size, and all of it. */
const LITERAL = 1;
/** Then its tag, and how far its value is from the last one that had that tag. */
const NUMBER = 2;
/** Then its tag. Its value is the payload's size. */
const SIZE = 3;
const KEY = 4;
const KEY_IN_BASE64 = 5;
const PROPERTY = 6;
const EVENT_TIME = 7;

const STEP_BYTES = 16;
const FIELD_BYTES = 16;

type Tags = typeof LONE_TAGS;

/** What a section says of its message, which a row will hold in its place. */
export interface Described {
  readonly key: Uint8Array | null;
  readonly isKeyBase64: boolean;
  readonly hasEventTime: boolean;
}

/** The sections of one kind within one batch: the outer one, or those of its messages. */
export class Sections {
  private readonly lastNumbers: Map<number, number>;

  constructor(
    private readonly tags: Tags,
    { firstOffset, timestamp }: BatchPlace,
  ) {
    const { sequenceId, highestSequenceId, publishTime } = messageMetadata.table;
    const guesses: [number, number][] = tags.payloadSize
      ? [[singleMessageMetadata.table.sequenceId.number, firstOffset]]
      : [
          [sequenceId.number, firstOffset],
          [highestSequenceId.number, firstOffset],
          [publishTime.number, timestamp],
        ];
    this.lastNumbers = new Map(guesses);
  }

  /** @param described nothing for a section that has no row */
  split(
    source: Buffer,
    start: number,
    end: number,
    payloadBytes: number,
    described: Described | undefined,
    recipe: Sink,
  ): void {
    const { tags } = this;
    const reader = new WireReader(source, start, end);
    for (let fieldAt = start; reader.hasMore; fieldAt = reader.position) {
      const tag = reader.tag();
      const number = (tag & 7) === VARINT ? reader.int64() : void reader.skip(tag & 7);
      recipe.reserve(STEP_BYTES + reader.position - fieldAt);
      if (described && tag === tags.property) recipe.byte(PROPERTY);
      else if (described?.key && tag === tags.key) recipe.byte(described.isKeyBase64 ? KEY_IN_BASE64 : KEY);
      else if (described?.hasEventTime && tag === tags.eventTime) recipe.byte(EVENT_TIME);
      else if (typeof number === 'number' && number >= 0) this.splitNumber(tag, number, payloadBytes, recipe);
      else {
        recipe.byte(LITERAL);
        recipe.unsigned(reader.position - fieldAt);
        recipe.copy(source, fieldAt, reader.position - fieldAt);
      }
    }
    recipe.reserve(1);
    recipe.byte(END);
  }

  join(recipe: Reader, content: Content | undefined, payloadBytes: number, sink: Sink): void {
    const { tags } = this;
    let headerIndex = 0;
    for (let step = recipe.unsignedVarint(); step !== END; step = recipe.unsignedVarint()) {
      sink.reserve(FIELD_BYTES);
      if (step === NUMBER || step === SIZE) {
        const tag = recipe.unsignedVarint();
        sink.unsigned(tag);
        sink.unsignedLong(step === SIZE ? payloadBytes : this.advance(tag, recipe.varlong()));
      } else if (step === LITERAL) {
        const field = recipe.bytes(recipe.unsignedVarint());
        sink.reserve(field.length);
        sink.all(field);
      } else if (step === EVENT_TIME) {
        sink.unsigned(tags.eventTime);
        sink.unsignedLong(content?.timestamp ?? 0);
      } else if (step === PROPERTY) {
        writeProperty(sink, tags.property, content?.headers[headerIndex++]);
      } else {
        const key = content?.key ?? Buffer.alloc(0);
        writeBytes(sink, tags.key, step === KEY ? key : Buffer.from(asBuffer(key).toString('base64')));
      }
    }
  }

  private splitNumber(tag: number, number: number, payloadBytes: number, recipe: Sink): void {
    const isSize = number === payloadBytes && (tag === this.tags.payloadSize || number > 0);
    recipe.byte(isSize ? SIZE : NUMBER);
    recipe.unsigned(tag);
    if (isSize) return;
    recipe.signedLong(number - (this.lastNumbers.get(tag >>> 3) ?? 0));
    this.lastNumbers.set(tag >>> 3, number);
  }

  private advance(tag: number, distance: number): number {
    const number = (this.lastNumbers.get(tag >>> 3) ?? 0) + distance;
    this.lastNumbers.set(tag >>> 3, number);
    return number;
  }
}

function writeBytes(sink: Sink, tag: number, bytes: Uint8Array): void {
  sink.reserve(FIELD_BYTES + bytes.length);
  sink.unsigned(tag);
  sink.unsigned(bytes.length);
  sink.all(bytes);
}

function writeProperty(sink: Sink, tag: number, header: Header | undefined): void {
  if (!header?.value) throw malformed('a row lacks a property of its message');
  const name = Buffer.from(header.name);
  sink.unsigned(tag);
  sink.unsigned(fieldBytes(name) + fieldBytes(header.value));
  writeBytes(sink, NAME_TAG, name);
  writeBytes(sink, VALUE_TAG, header.value);
}

function fieldBytes({ length }: Uint8Array): number {
  return 1 + Math.max(1, Math.ceil((32 - Math.clz32(length)) / 7)) + length;
}
