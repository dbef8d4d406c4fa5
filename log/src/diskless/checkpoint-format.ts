import { FormatError, invariant } from '@varve/runtime';
import { z } from 'zod';
import { producerStateSchema } from './commit-records.ts';
import { Opening, type SharedObject, type Slice } from './opening.ts';
import { Sequencer } from './sequencer.ts';

const int = z.int();
/** The fields of a `Slice`, in its order, with an index for its object. */
const sliceRow = z.tuple([int, int, int, int, int, int, int, int, int, z.array(int)]);

const checkpointSchema = z.object({
  position: int,
  committedBytes: int,
  writers: z.array(z.tuple([z.string(), z.object({ lastNumber: int })])),
  spentKeys: z.array(z.string()),
  objects: z.array(z.object({ key: z.string(), bytes: int, bytesBefore: int })),
  openings: z.array(
    z.object({
      id: int,
      partitionKey: z.string(),
      bundle: z.string(),
      endOffset: int,
      lastAppendTime: int,
      isReserved: z.boolean(),
      isSealed: z.boolean(),
      producers: producerStateSchema,
      slices: z.array(sliceRow),
    }),
  ),
});

const SLICE_BYTES = 80;
const OPENING_BYTES = 300;
const PRODUCER_BYTES = 120;

export function estimateCheckpointBytes({ sliceCount, openings }: Sequencer): number {
  let bytes = sliceCount * SLICE_BYTES;
  for (const { kafka, pulsar } of openings.values())
    bytes += OPENING_BYTES + (kafka.size + pulsar.size) * PRODUCER_BYTES;
  return bytes;
}

export function encodeCheckpoint(state: Sequencer): string {
  const indexes = new Map<SharedObject, number>();
  const rowOf = (slice: Slice): z.infer<typeof sliceRow> => {
    const { object, startByte, endByte, checksum, firstOffset, endOffset, appendTime } = slice;
    const index = indexes.get(object) ?? indexes.size;
    indexes.set(object, index);
    const times = [appendTime, slice.greatestTimestamp, slice.dueAt] as const;
    return [index, startByte, endByte, checksum, firstOffset, endOffset, ...times, [...slice.skipped]];
  };
  const openings = [...state.openings.values()].map((opening) => {
    const { id, partitionKey, bundle, endOffset, lastAppendTime, isReserved, isSealed, producers } = opening;
    const slices = opening.slices.map(rowOf);
    return { id, partitionKey, bundle, endOffset, lastAppendTime, isReserved, isSealed, producers, slices };
  });
  const objects = [...indexes.keys()].map(({ key, bytes, bytesBefore }) => ({ key, bytes, bytesBefore }));
  const { position, committedBytes, spentKeys } = state;
  const checkpoint = { position, committedBytes, writers: [...state.writers], spentKeys, objects, openings };
  return JSON.stringify(checkpoint satisfies z.infer<typeof checkpointSchema>);
}

export function decodeCheckpoint(text: string): Sequencer {
  const stored = parse(text);
  const state = new Sequencer();
  state.position = stored.position;
  state.committedBytes = stored.committedBytes;
  state.spentKeys = stored.spentKeys;
  for (const [name, writer] of stored.writers) state.writers.set(name, writer);
  const objects = stored.objects.map(({ key, bytes, bytesBefore }) => ({ key, bytes, bytesBefore, uses: 0 }));
  for (const each of stored.openings) {
    const opening = new Opening(each.id, each);
    opening.lastAppendTime = each.lastAppendTime;
    opening.isSealed = each.isSealed;
    for (const row of each.slices) opening.add(sliceOf(row, objects));
    state.openings.set(opening.id, opening);
    state.sliceCount += each.slices.length;
  }
  return state;
}

function sliceOf(row: z.infer<typeof sliceRow>, objects: readonly SharedObject[]): Slice {
  const [index, startByte, endByte, checksum, firstOffset, endOffset, ...rest] = row;
  const [appendTime, greatestTimestamp, dueAt, skipped] = rest;
  const object = objects[index];
  invariant(object, 'a checkpoint has the objects of its slices');
  return {
    object,
    startByte,
    endByte,
    checksum,
    firstOffset,
    endOffset,
    appendTime,
    greatestTimestamp,
    dueAt,
    skipped,
  };
}

function parse(text: string): z.infer<typeof checkpointSchema> {
  try {
    return checkpointSchema.parse(JSON.parse(text));
  } catch (cause) {
    throw new FormatError('MALFORMED', "the commit log's checkpoint is malformed", { cause });
  }
}
