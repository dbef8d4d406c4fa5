import type { EntryList } from '../control/bookie-control.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import type { RepairContext } from './repair-context.ts';
import { isStripedTo, type Span } from './span.ts';

const WINDOW_ENTRIES = 16 * 1024;

/** A bookie that is `silent` may hold anything (L4), and one that is `void` holds nothing and never will. */
export type Answer = EntryList | 'silent' | 'void';

/** Which entries some bookies hold, of a stretch of ids. */
export class Survey {
  readonly last: number;
  private readonly held: readonly Uint8Array[];

  constructor(
    readonly first: number,
    askedLast: number,
    readonly answers: readonly Answer[],
  ) {
    const lists = answers.filter((answer) => typeof answer !== 'string');
    this.last = Math.max(first, Math.min(askedLast, ...lists.map(({ through }) => through)));
    this.held = answers.map((answer) => {
      const flags = new Uint8Array(this.last - first + 1);
      if (typeof answer === 'string') return flags;
      for (const run of answer.runs) flags.fill(1, run.first - first, run.last - first + 1);
      return flags;
    });
  }

  /** @param index of the bookie, among those that were asked */
  holds(index: number, entryId: number): boolean {
    return this.held[index]?.[entryId - this.first] === 1;
  }

  /** The entries that are striped to `position`, and that the bookie at `index` did not list. */
  missing(span: Span, position: number, index = position): number[] {
    const entryIds: number[] = [];
    for (let entryId = this.first; entryId <= this.last; entryId++) {
      if (isStripedTo(span, position, entryId) && !this.holds(index, entryId)) entryIds.push(entryId);
    }
    return entryIds;
  }
}

/** Goes through a span a window at a time, so that a ledger of any length takes the same memory. */
export async function* surveysOf(
  context: RepairContext,
  { ledgerId, first, last }: Span,
  bookies: readonly BookieId[],
): AsyncGenerator<Survey> {
  for (let next = first; next <= last; ) {
    const from = next;
    const to = Math.min(last, from + WINDOW_ENTRIES - 1);
    const answers = await Promise.all(bookies.map((bookie) => ask(context, bookie, ledgerId, from, to)));
    const survey = new Survey(from, to, answers);
    yield survey;
    next = survey.last + 1;
  }
}

export type Finding = 'whole' | 'lacking' | 'silent' | 'void';

/** What each member of the span's ensemble is found to be. */
export async function inspect(context: RepairContext, span: Span): Promise<Finding[]> {
  const findings = span.ensemble.map((): Finding => 'whole');
  for await (const survey of surveysOf(context, span, span.ensemble)) {
    for (const [position, answer] of survey.answers.entries()) {
      if (findings[position] !== 'whole') continue;
      if (typeof answer === 'string') findings[position] = answer;
      else if (survey.missing(span, position).length > 0) findings[position] = 'lacking';
    }
  }
  return findings;
}

/** The greatest entry past the span that a member says it holds, or the span's last. */
export async function furthestHeld(context: RepairContext, span: Span): Promise<number> {
  const first = Math.max(span.first, span.last + 1);
  const answers = await Promise.all(
    span.ensemble.map((bookie) => ask(context, bookie, span.ledgerId, first, first + WINDOW_ENTRIES)),
  );
  const ends = answers.flatMap((answer) =>
    typeof answer === 'string' ? [] : (answer.runs.at(-1)?.last ?? []),
  );
  return Math.max(span.last, ...ends);
}

async function ask(
  { bookies, control, lookout: { roster } }: RepairContext,
  bookie: BookieId,
  ledgerId: number,
  first: number,
  last: number,
): Promise<Answer> {
  if (roster.conditionOf(bookie) === 'gone') return 'void';
  // A frozen bookie costs one wait, and not one for each ledger (C6).
  if (!roster.find(bookie.name)?.listing || bookies.health.isFailing(bookie.name)) return 'silent';
  const list = await control.entries(roster, bookie, ledgerId, first, last);
  if (list) return list.collected ? 'void' : list;
  bookies.health.failed(bookie);
  return 'silent';
}
