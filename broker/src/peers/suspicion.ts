// A broker that seems dead is challenged: its listing is deleted. If it is alive it sees that and lists itself
// again, which shows that only the link between the two is at fault. If it does not, its bundles are taken.
// Safety never rests on the verdict: a wrong one costs the clients a reconnect.

/** How a peer last answered a heartbeat. `replaced` means that another broker answered at its address. */
export type Contact = 'answering' | 'silent' | 'refusing' | 'replaced';

/** How long a peer has to list itself again. One that answers has only lost the metadata store. */
const GRACE_MS: Record<Contact, number> = { answering: 10_000, silent: 1000, refusing: 200, replaced: 0 };
const CHALLENGE_INTERVAL_MS = 2000;
/** Each time that a peer was suspected in vain, it gets twice as long, this many times at most. */
const MAX_DOUBLINGS = 3;
const MEMORY_MS = 600_000;

export interface Evidence {
  readonly contact: Contact;
  /** How long it has been seen without a listing, if it has none. */
  readonly unlistedMs: number | undefined;
  /** Since it last listed itself again. */
  readonly relistedMs: number;
  readonly mistakes: number;
}

export type Verdict =
  { readonly kind: 'alive' | 'challenge' | 'gone' } | { readonly kind: 'wait'; readonly ms: number };

export function judge({ contact, unlistedMs, relistedMs, mistakes }: Evidence): Verdict {
  const damping = 2 ** Math.min(mistakes, MAX_DOUBLINGS);
  if (unlistedMs !== undefined) {
    const leftMs = GRACE_MS[contact] * (contact === 'answering' ? 1 : damping) - unlistedMs;
    return leftMs < 1 ? { kind: 'gone' } : { kind: 'wait', ms: leftMs };
  }
  if (contact === 'answering') return { kind: 'alive' };
  const isDue = contact === 'replaced' || relistedMs >= CHALLENGE_INTERVAL_MS * damping;
  return { kind: isDue ? 'challenge' : 'alive' };
}

/** The suspicions of the last few minutes. Those of a broker that is still around were mistakes. */
export class PastSuspicions {
  private recent: { readonly brokerId: string; readonly atMs: number }[] = [];

  add(brokerId: string, nowMs: number): void {
    this.recent.push({ brokerId, atMs: nowMs });
  }

  count(brokerId: string, nowMs: number): number {
    this.recent = this.recent.filter(({ atMs }) => nowMs - atMs < MEMORY_MS);
    return this.recent.filter((suspicion) => suspicion.brokerId === brokerId).length;
  }
}
