import type { Int64 } from '@varve/protocol/pulsar';
import { z } from 'zod';
import { ChunkProgress, chunkProgressSchema } from './chunk-progress.ts';
import type { SequenceStamp } from './sequence-stamp.ts';

/** Past this many, the producer that has been quiet for longest is forgotten. */
export const MAX_REMEMBERED_PRODUCERS = 10_000;

export const sequenceDigits = z.string().regex(/^-?\d+$/);
export const storedSequencesSchema = z.object({
  sequences: z.array(z.tuple([z.string(), sequenceDigits])),
  chunks: chunkProgressSchema,
});
export type SequencesContent = z.infer<typeof storedSequencesSchema>;
export const NO_SEQUENCES: SequencesContent = { sequences: [], chunks: [] };

/** How far each of Pulsar's producers has got, by what is stored. */
export class StoredSequences {
  readonly chunks = new ChunkProgress(MAX_REMEMBERED_PRODUCERS);
  /** Quietest first. */
  private readonly last = new Map<string, Int64>();

  get size(): number {
    return this.last.size;
  }

  lastOf(producer: string): Int64 | undefined {
    return this.last.get(producer);
  }

  note(stamp: SequenceStamp): void {
    const { producer, sequence, completes } = stamp;
    this.chunks.note(stamp);
    if (!completes) return;
    this.last.delete(producer);
    this.last.set(producer, sequence);
    if (this.last.size <= MAX_REMEMBERED_PRODUCERS) return;
    const [quietest = ''] = this.last.keys();
    this.last.delete(quietest);
  }

  toStored(): SequencesContent {
    return {
      sequences: [...this.last].map(([producer, sequence]) => [producer, String(sequence)]),
      chunks: this.chunks.toStored(),
    };
  }

  reset({ sequences, chunks }: SequencesContent): void {
    this.last.clear();
    this.chunks.reset(chunks);
    for (const [producer, digits] of sequences) this.last.set(producer, sequenceOf(digits));
  }
}

/** A batch that repeats only some of its messages is no repeat: to drop it would lose the others. */
export function isRepeat(stamp: SequenceStamp, last: Int64 | undefined, chunks: ChunkProgress): boolean {
  return (last !== undefined && stamp.sequence <= last) || chunks.isRepeat(stamp);
}

export function sequenceOf(digits: string): Int64 {
  const number = Number(digits);
  return Number.isSafeInteger(number) ? number : BigInt(digits);
}
