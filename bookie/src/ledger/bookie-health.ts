import { type Clock, hasCode } from '@varve/runtime';
import type { BookieService } from '../bookie-service.ts';
import type { BookieId } from '../registry/bookie-records.ts';

const PROBE_INTERVAL_MS = 250;
/** No ledger has this id, so asking for its mark costs a bookie next to nothing. */
const PROBE_LEDGER_ID = 0;

interface Failure {
  readonly bookie: BookieId;
  readonly atMs: number;
}

/** Which bookies a client has just seen failing. Its ledgers share this, so a dead one costs one wait (C6). */
export interface BookieHealth {
  isFailing(name: string): boolean;
  failed(bookie: BookieId): void;
}

/** A bookie is failing until it answers a probe. There is no timer: asking about it is what has it probed. */
export class ProbedHealth implements BookieHealth {
  private readonly failures = new Map<string, Failure>();
  private readonly probing = new Set<string>();

  constructor(
    private readonly clock: Clock,
    private readonly service: (name: string) => BookieService,
    private readonly changed: () => void,
  ) {}

  isFailing(name: string): boolean {
    const failure = this.failures.get(name);
    if (!failure) return false;
    if (this.clock.monotonic() - failure.atMs >= PROBE_INTERVAL_MS) void this.probe(failure.bookie);
    return true;
  }

  failed(bookie: BookieId): void {
    const isNews = !this.failures.has(bookie.name);
    this.failures.set(bookie.name, { bookie, atMs: this.clock.monotonic() });
    if (isNews) this.clock.defer(this.changed);
  }

  /** Finds out now. Any reply from the bookie itself will do, even a refusal. */
  async probe(bookie: BookieId): Promise<void> {
    const { name, incarnation } = bookie;
    if (this.probing.has(name)) return;
    this.probing.add(name);
    const isReachable = await this.service(name)
      .lastConfirmed({ incarnation, ledgerId: PROBE_LEDGER_ID, fence: false })
      .then(
        () => true,
        (error: unknown) => !hasCode(error, 'UNAVAILABLE', 'CLIENT_CLOSED'),
      );
    this.probing.delete(name);
    if (!isReachable) this.failed(bookie);
    else if (this.failures.delete(name)) this.changed();
  }
}
