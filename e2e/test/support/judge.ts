import { expect, test } from 'vitest';
import type { Report } from '../../src/simulation/checker/violation.ts';

export const SOUND = 'sound';

/** What happens, the rule that it breaks or `SOUND`, and the calls that tell it to the checker. */
export type History<Subject> = [string, string, (subject: Subject) => void];

export function judge<Subject>(start: (report: Report) => Subject, histories: History<Subject>[]): void {
  test.each(histories)('%s: %s', (_, rule, tell) => {
    const broken = new Set<string>();
    tell(start((name) => broken.add(name)));
    expect([...broken]).toEqual(rule === SOUND ? [] : [rule]);
  });
}
