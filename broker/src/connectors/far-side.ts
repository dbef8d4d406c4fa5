import type { RecordContent } from '@varve/protocol/kafka';
import type { Property } from '@varve/protocol/pulsar';
import type { SinkDefinition, SourceDefinition } from './definition.ts';

// A link to another system never reconnects. Once a call has failed it is closed, and its task opens another.

/** A message on its way into a topic. */
export interface Incoming {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly properties: readonly Property[];
  readonly eventTime: number | undefined;
  /** It rises from each message to the next, and is the same whenever a message is read again. */
  readonly sequence?: bigint | undefined;
}

export interface Arrival extends Incoming {
  /** What its own system calls it. */
  readonly origin: string;
  /** Why it is a dead letter, if it is one. */
  readonly problem?: string | undefined;
}

export interface SourceLink {
  /** Where a later link is to go on from, once all that has been read so far is stored. */
  readonly bookmark: string;
  /** The next few megabytes at the most. It waits some seconds for the first, and then gives none. */
  read(): Promise<Arrival[]>;
}

/** A record on its way out of a topic. */
export interface Departure extends RecordContent {
  readonly offset: number;
  readonly timestamp: number;
  /** If it has thousands of headers, `headers` has none of them. */
  readonly headerCount: number;
  /** Compaction would take it to delete its key. */
  readonly isTombstone: boolean;
}

export interface Rejection {
  readonly departure: Departure;
  readonly reason: string;
}

export interface SinkLink {
  /** If the far side can lose what it was given: the offset that it has all below. */
  readonly appliedOffset?: number;
  /**
   * Resolves when the far side has all but those that it can never take. No record overtakes an earlier one of its key.
   * With none, it checks that the link still works.
   */
  write(departures: readonly Departure[], endOffset: number): Promise<Rejection[]>;
}

/** Each link is closed by its signal. */
export interface FarSides {
  openSource(
    definition: SourceDefinition,
    bookmark: string | undefined,
    signal: AbortSignal,
  ): Promise<SourceLink>;
  /** @param lane names one partition's records for one connector, for good */
  openSink(definition: SinkDefinition, lane: string, signal: AbortSignal): Promise<SinkLink>;
}
