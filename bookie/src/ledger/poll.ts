import { toError } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import { LedgerError } from './ledger-error.ts';

export interface Poll<Answer, Verdict> {
  /** Finishes the sentence "Could not ...". */
  readonly goal: string;
  readonly bookies: readonly BookieId[];
  ask(bookie: BookieId): Promise<Answer>;
  /** Sees the answers so far, after each reply or failure. Failures are never among them (L4). */
  decide(answers: ReadonlyMap<BookieId, Answer>, stillWaiting: number): Verdict | undefined;
  readonly decideAgainAfter?: Promise<void>;
}

/** Asks bookies at once, and stops waiting as soon as there is a verdict. Rejects if none is reached. */
export function poll<Answer, Verdict>({
  goal,
  bookies,
  ask,
  decide,
  decideAgainAfter,
}: Poll<Answer, Verdict>): Promise<Verdict> {
  const answers = new Map<BookieId, Answer>();
  const failures: string[] = [];
  return new Promise((resolve, reject) => {
    const judge = (): void => {
      const stillWaiting = bookies.length - answers.size - failures.length;
      const verdict = decide(answers, stillWaiting);
      if (verdict !== undefined) resolve(verdict);
      else if (stillWaiting === 0) reject(unavailable(goal, failures));
    };
    const hear = async (bookie: BookieId): Promise<void> => {
      try {
        answers.set(bookie, await ask(bookie));
      } catch (error) {
        failures.push(toError(error).message);
      }
      judge();
    };
    for (const bookie of bookies) hear(bookie).catch(reject);
    decideAgainAfter?.then(judge).catch(reject);
  });
}

export function unavailable(goal: string, failures: readonly string[]): LedgerError {
  return new LedgerError('BOOKIES_UNAVAILABLE', `could not ${goal}: ${[...new Set(failures)].join('; ')}`);
}
