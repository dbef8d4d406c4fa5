import type { BookieId } from '../registry/bookie-records.ts';
import type { Bookies, RunningBookie } from './bookies.ts';

/** From best to worst. A `failing` bookie is listed as writable, but this client has just seen it fail. */
export const STANDINGS = ['ready', 'failing', 'full', 'down'] as const;
export type Standing = (typeof STANDINGS)[number];

/** A bookie as placement sees it. */
export interface Placed {
  readonly id: BookieId;
  readonly zone?: string | undefined;
  readonly freeBytes?: number | undefined;
}

export interface Candidate extends Placed {
  readonly standing: Standing;
}

/** Every bookie that a ledger may name, which leaves out those being drained. Essential ones may use full ones (D8). */
export function candidatesOf(bookies: Bookies, essential: boolean): Candidate[] {
  const standingOf = ({ id, readOnly }: RunningBookie): Standing => {
    if (readOnly === 'full' && !essential) return 'full';
    return bookies.health.isFailing(id.name) ? 'failing' : 'ready';
  };
  const staying = ({ readOnly }: RunningBookie): boolean => readOnly !== 'draining';
  return [
    ...bookies.listed.filter(staying).map((bookie) => ({ ...bookie, standing: standingOf(bookie) })),
    ...bookies.unlisted.filter(staying).map((bookie) => ({ ...bookie, standing: 'down' as const })),
  ];
}

export function isReady({ standing }: Candidate): boolean {
  return standing === 'ready';
}

/** A failing bookie counts, since what this client saw may be out of date, and a writer keeps trying. */
export function isUsable({ standing }: Candidate): boolean {
  return standing === 'ready' || standing === 'failing';
}
