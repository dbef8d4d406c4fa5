import type { RecordType } from '@varve/metadata';
import { z } from 'zod';
import { storedBatchesSchema } from '../producers/stored-batches.ts';
import { sequenceDigits, storedSequencesSchema } from '../producers/stored-sequences.ts';

export const DISKLESS_PATH = '/diskless';
export const COMMITS_PATH = `${DISKLESS_PATH}/commits`;
const COMMITS_PER_FOLDER = 1000;

/** A writer uploads no further than this past its last commit, so a fence knows every key that it may have used. */
export const MAX_UPLOADS_AHEAD = 12;

const count = z.int().nonnegative();
/** The producer's id, its epoch, and the batch's first sequence number. */
const kafkaStamp = z.tuple([z.int(), z.int(), z.int()]);
/** The producer's name, the last sequence number, whether that is used up, and any chunk's id and checksum. */
const pulsarStamp = z.tuple([
  z.string(),
  sequenceDigits,
  z.boolean(),
  z.int().nullable(),
  z.int().nullable(),
]);

/** What gets one verdict: its entries, records, bytes and greatest timestamp. One with a stamp is a single entry. */
const unitSchema = z.tuple([count, count, count, z.int(), z.union([kafkaStamp, pulsarStamp]).nullable()]);
export type Unit = z.infer<typeof unitSchema>;

/** Set in a share's flags. */
export const FROM_GUEST = 1;
export const DEDUPLICATES = 2;

/**
 * One partition's part of an object: its opening, its flags, how long it may wait to be filed, its checksum, and its
 * units. It starts where the one before it ends.
 */
const shareSchema = z.tuple([count, count, count, count, z.array(unitSchema)]);
export type Share = z.infer<typeof shareSchema>;

export const producerStateSchema = z.object({ kafka: storedBatchesSchema, pulsar: storedSequencesSchema });
export type ProducerState = z.infer<typeof producerStateSchema>;

const commitSchema = z.discriminatedUnion('kind', [
  /** A writer begins. Its name is the folder of its objects, which are numbered from 1. */
  z.object({ kind: z.literal('join'), writer: z.string() }),
  z.object({
    kind: z.literal('object'),
    writer: z.string(),
    number: z.int().positive(),
    time: z.int(),
    shares: z.array(shareSchema),
  }),
  /** Whatever else the writer has uploaded is void (O2). */
  z.object({ kind: z.literal('fence'), writer: z.string() }),
  /** A partition goes diskless. This record's position is the id of the opening (O4). */
  z.object({
    kind: z.literal('open'),
    partitionKey: z.string(),
    bundle: z.string(),
    endOffset: count,
    isReserved: z.boolean(),
    producers: producerStateSchema,
  }),
  /** While a producer has the partition to itself, only its owner's shares count. */
  z.object({ kind: z.literal('reserve'), openingId: count, isReserved: z.boolean() }),
  /** Later shares are void (O4). */
  z.object({ kind: z.literal('seal'), openingId: count }),
  /** The opening is forgotten, with whatever it has not filed. */
  z.object({ kind: z.literal('close'), openingId: count }),
  /** For each opening, the offset up to which its partition's segments reach. */
  z.object({ kind: z.literal('filed'), ends: z.array(z.tuple([count, count])) }),
  /** So many of the spent objects, oldest first, have been given a deletion record. */
  z.object({ kind: z.literal('sweep'), objectCount: count }),
]);

/** One step of the cluster's commit log. All that a step means is in it and those before it (O3). */
export type Commit = z.infer<typeof commitSchema>;
export type CommitOf<Kind extends Commit['kind']> = Extract<Commit, { kind: Kind }>;
export const commitRecord: RecordType<Commit> = { name: 'diskless commit', format: 1, schema: commitSchema };

export function commitFolder(position: number): string {
  return `${COMMITS_PATH}/${Math.floor(position / COMMITS_PER_FOLDER)}`;
}

/** Positions count from 1. */
export function commitPath(position: number): string {
  return `${commitFolder(position)}/${position}`;
}
