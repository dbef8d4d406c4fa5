import type { Report } from './violation.ts';

/** Every offset below `mark` is acknowledged, and so are those in `above`, which rise. */
export interface CursorState {
  readonly mark: number;
  readonly above: readonly number[];
}

/** Every state that one cursor has had in one loaded instance of its partition. `undefined` is "no cursor". */
export class CursorHistory {
  private readonly states: (CursorState | undefined)[];
  /** The latest of the states that has a receipt. */
  private receipted = 0;
  /** The latest of the states that a later instance may have begun from. */
  private inherited = Number.POSITIVE_INFINITY;

  constructor(
    private readonly report: Report,
    loaded: CursorState | undefined,
  ) {
    this.states = [loaded];
  }

  get current(): CursorState | undefined {
    return this.states.at(-1);
  }

  /** For creation too. */
  sought(offset: number): void {
    this.moveTo({ mark: offset, above: [] });
  }

  acknowledged(start: number, end: number): void {
    let mark = this.current?.mark ?? 0;
    const offsets = new Set(this.current?.above);
    for (let offset = Math.max(start, mark); offset < end; offset++) offsets.add(offset);
    while (offsets.delete(mark)) mark++;
    this.moveTo({ mark, above: [...offsets].sort((a, b) => a - b) });
  }

  deleted(): void {
    this.moveTo(undefined);
  }

  /** Call it on asking for durability, and the result on being given it. */
  flushing(): () => void {
    const position = this.states.length - 1;
    return () => {
      this.receipted = Math.max(this.receipted, position);
      if (position <= this.inherited) return;
      this.report('C4', `${describe(this.states[position])} got a receipt, and the next owner lacks it`);
    };
  }

  /** A cursor is stored whole or not at all, so the next instance must begin from a state that this one had. */
  succeededBy(loaded: CursorState | undefined): void {
    this.inherited = this.states.map(describe).lastIndexOf(describe(loaded));
    if (this.inherited >= this.receipted) return;
    const story = this.inherited < 0 ? 'which it never was' : 'which forgets a change';
    const promised = describe(this.states[this.receipted]);
    this.report('C4', `it was loaded as ${describe(loaded)}, ${story}; the last receipt was for ${promised}`);
  }

  /** Its owner was deposed before it was loaded, so no change to it can last. */
  orphaned(): void {
    this.inherited = 0;
  }

  startsAt(startOffset: number): void {
    const { current } = this;
    if (!current || current.mark >= startOffset) return;
    this.report('C4', `the log starts at ${startOffset}, and it is ${describe(current)}`);
  }

  private moveTo(state: CursorState | undefined): void {
    if (describe(state) !== describe(this.current)) this.states.push(state);
  }
}

/** Follows one named cursor from each loaded instance of its partition to the next. */
export class CursorChecker {
  private latest: CursorHistory;
  private latestEpoch = Number.NEGATIVE_INFINITY;

  constructor(private readonly report: Report) {
    this.latest = new CursorHistory(report, undefined);
  }

  /** @param epoch of the owner that has loaded the partition */
  loaded(epoch: number, state: CursorState | undefined, startOffset: number): CursorHistory {
    const history = new CursorHistory(this.report, state);
    if (epoch < this.latestEpoch) {
      history.orphaned();
      return history;
    }
    this.latest.succeededBy(state);
    history.startsAt(startOffset);
    this.latest = history;
    this.latestEpoch = epoch;
    return history;
  }
}

function describe(state: CursorState | undefined): string {
  return state ? `[below ${state.mark}${state.above.map((offset) => `, ${offset}`).join('')}]` : 'absent';
}
