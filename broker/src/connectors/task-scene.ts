import type { AdminContext } from '../admin/admin-context.ts';
import type { DeadLetters } from '../admin/dead-letters.ts';
import type { TopicName } from '../catalog/names.ts';
import type { Connector } from './connector-records.ts';
import type { FarSides } from './far-side.ts';

export interface ConnectorContext extends AdminContext {
  readonly deadLetters: DeadLetters;
  /** Their libraries are loaded on first use. */
  farSides(): Promise<FarSides>;
}

export interface Tally {
  moved: number;
  deadLettered: number;
}

/** One attempt at a task. */
export interface TaskScene {
  readonly context: ConnectorContext;
  readonly connector: Connector;
  readonly partition: TopicName;
  /** It fires when the attempt ends, for whatever reason, and closes all that it has opened. */
  readonly signal: AbortSignal;
  /** Ends the attempt with no failure, and has another made. */
  restart(): void;
  /** Says that it works, and what it has done since it last said so. */
  progressed(tally: Tally): void;
  /** Says why it is failing, though the attempt goes on. */
  stalled(error: Error): void;
}
