import { type Clock, KiB } from '@varve/runtime';
import type { ProducerState } from '../diskless/commit-records.ts';
import type { LogEntry } from '../entry.ts';
import type { Log } from '../log.ts';
import type { PartitionState, WholeValue } from '../state/partition-state.ts';
import { IdempotentProducers } from './idempotent-producers.ts';
import { ProducerSequences } from './producer-sequences.ts';

/** So that the commit which opens a diskless partition fits a node. */
const MAX_HANDED_OVER_BYTES = 512 * KiB;

/** What the owner of a partition on ledgers knows of both protocols' producers. */
export class KnownProducers {
  readonly sequences: ProducerSequences;
  readonly idempotence: IdempotentProducers;

  constructor(clock: Clock, log: Log, state: PartitionState) {
    this.sequences = new ProducerSequences(log, state);
    this.idempotence = new IdempotentProducers(clock, log, state);
  }

  /** To be awaited before anything is appended. */
  async recover(deduplicates: boolean): Promise<void> {
    await this.sequences.recover(deduplicates);
    await this.idempotence.recover();
  }

  confirmed(entries: readonly LogEntry[]): void {
    this.sequences.confirmed(entries);
    this.idempotence.confirmed(entries);
  }

  /** Resolves when no recovery will need the entries below `offset` (C4). */
  async release(offset: number): Promise<void> {
    await Promise.all([this.sequences.release(offset), this.idempotence.release(offset)]);
  }

  wholeValues(): WholeValue[] {
    return [this.sequences.wholeValue(), this.idempotence.wholeValue()];
  }

  /** For the commit log (O4). */
  handOver(): ProducerState {
    return latestOf({ kafka: this.idempotence.content(), pulsar: this.sequences.content() });
  }

  /** From the commit log, as of the end of the log. Resolves when that is durable (O4). */
  async takeOver({ kafka, pulsar }: ProducerState, deduplicates: boolean): Promise<void> {
    await Promise.all([this.idempotence.adopt(kafka), this.sequences.adopt(pulsar, deduplicates)]);
  }
}

/** The quietest half is dropped until the rest fit. */
function latestOf(state: ProducerState): ProducerState {
  if (Buffer.byteLength(JSON.stringify(state)) <= MAX_HANDED_OVER_BYTES) return state;
  const laterHalf = <T>(all: T[]): T[] => all.slice(Math.ceil(all.length / 2));
  const { kafka, pulsar } = state;
  return latestOf({
    kafka: { producers: laterHalf(kafka.producers) },
    pulsar: { sequences: laterHalf(pulsar.sequences), chunks: laterHalf(pulsar.chunks) },
  });
}
