/** Where a cursor is in one partition. */
export interface Part {
  readonly topic: string;
  readonly partition: number | undefined;
  readonly endOffset: number;
  readonly lag: number;
}

export type Action = 'reset' | 'skip';

/** It has either a position, or for a skip in one partition a count. */
export interface Move {
  readonly action: Action;
  /** Nothing for all partitions. */
  readonly part: Part | undefined;
  readonly to?: string | number;
  readonly count?: number;
}

/** A subscription or a group, as far as moving it goes. */
export interface Movable {
  readonly name: string;
  readonly kind: 'subscription' | 'group';
  /** What to know before any move, beyond which messages it affects. */
  readonly cautions: Readonly<Record<Action, string>>;
  readonly parts: readonly Part[];
  move(move: Move): Promise<unknown>;
}
