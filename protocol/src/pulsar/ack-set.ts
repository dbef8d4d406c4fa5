import { FormatError } from '@varve/runtime';
import { type Field, requireWireType } from '../protobuf/fields.ts';
import { DELIMITED, tagOf, VARINT } from '../protobuf/wire.ts';
import type { WireReader } from '../protobuf/wire-reader.ts';
import type { WireWriter } from '../protobuf/wire-writer.ts';
import { MAX_BATCH_MESSAGES } from './limits.ts';

/**
 * One bit for each message of a batch, set while it is unacknowledged. The wire's 64-bit words are held as
 * signed 32-bit halves, lower first. An empty array means that no set was sent, which is not a set of zeros.
 */
export type AckSet = readonly number[];

const NO_ACK_SET: AckSet = Object.freeze([]);
const MAX_HALVES = 2 * Math.ceil(MAX_BATCH_MESSAGES / 64);

/** Keeps trailing words of zeros, so that a batch with every message acknowledged still has a set. */
export function buildAckSet(size: number, isUnacknowledged: (index: number) => boolean): AckSet {
  const halves: number[] = [];
  for (let first = 0; first < Math.ceil(size / 64) * 64; first += 32) {
    let half = 0;
    for (let bit = 0; bit < 32 && first + bit < size; bit++) {
      if (isUnacknowledged(first + bit)) half |= 1 << bit;
    }
    halves.push(half);
  }
  return halves;
}

/** Whether bit `index` is set. Clients drop trailing words of zeros, so a missing word counts as zero. */
export function isUnacknowledged(ackSet: AckSet, index: number): boolean {
  const half = ackSet[Math.floor(index / 32)] ?? 0;
  return (half & (1 << (index % 32))) !== 0;
}

/** A `repeated int64` whose words would nearly all be bigints if they were read as numbers. */
export class AckSetField implements Field<AckSet, AckSet, false> {
  readonly isRequired = false;
  readonly whenAbsent = NO_ACK_SET;

  constructor(readonly number: number) {}

  read(reader: WireReader, wireType: number, soFar: AckSet | undefined): AckSet {
    // Any set but the shared one was made here, for the message that is still being decoded.
    const halves = soFar === NO_ACK_SET ? [] : (soFar as number[]);
    if (wireType === DELIMITED) {
      const outerEnd = reader.enter();
      while (reader.hasMore) readWord(reader, halves);
      reader.end = outerEnd;
    } else {
      requireWireType(wireType, VARINT);
      readWord(reader, halves);
    }
    return halves;
  }

  write(writer: WireWriter, halves: AckSet): void {
    for (let index = 0; index < halves.length; index += 2) {
      writer.uint32(tagOf(this.number, VARINT));
      writer.halves(halves[index] ?? 0, halves[index + 1] ?? 0);
    }
  }
}

function readWord(reader: WireReader, halves: number[]): void {
  if (halves.length >= MAX_HALVES) throw new FormatError('TOO_LARGE', 'it is longer than the largest batch');
  reader.countElement();
  const low = reader.int32();
  halves.push(low, reader.high);
}
