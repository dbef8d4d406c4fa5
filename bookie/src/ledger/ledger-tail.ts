import type { Watch } from '@varve/metadata';
import { Backoff, deferred, hasCode, sleep, type Timer } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import { ledgerPath } from './ledger-record.ts';
import type { LedgerView } from './ledger-view.ts';
import { lastFragment } from './striping.ts';

const LONG_POLL_MS = 2000;
/** The pauses between polls that fail, or that come back early with no news. */
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 500;
/** The record stays watched this long after a wait, so that a busy tail sets its watch once. */
const LINGER_MS = 1000;

interface Waiter {
  readonly entryId: number;
  end(): void;
  fail(error: unknown): void;
}

interface Poller {
  readonly backoff: Backoff;
  isBusy: boolean;
}

/**
 * Keeps a long poll at each bookie of the last ensemble while anyone waits, and watches the ledger's record for
 * a new ensemble or an end. A mark is true whoever gives it, so the polls go on while the metadata is away.
 */
export class LedgerTail {
  private readonly waiters = new Set<Waiter>();
  private readonly pollers = new Map<string, Poller>();
  private watches: Watch[] = [];
  private linger: Timer | undefined;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
  ) {}

  async waitPast(entryId: number, timeoutMs: number, signal: AbortSignal | undefined): Promise<void> {
    const { promise, resolve, reject } = deferred();
    const waiter = { entryId, end: (): void => resolve(), fail: reject };
    this.startWatching();
    const deadline = this.context.runtime.clock.after(timeoutMs, waiter.end);
    signal?.addEventListener('abort', waiter.end);
    this.waiters.add(waiter);
    this.advance();
    try {
      await promise;
    } finally {
      deadline.cancel();
      signal?.removeEventListener('abort', waiter.end);
      this.waiters.delete(waiter);
      if (this.waiters.size === 0) this.lingerThenRest();
    }
  }

  private startWatching(): void {
    this.linger?.cancel();
    if (this.watches.length > 0) return;
    const { view } = this;
    this.watches = [
      this.context.records.store.watch(ledgerPath(view.ledgerId), () => void this.reload()),
      view.watch(() => this.advance()),
    ];
  }

  private lingerThenRest(): void {
    this.linger?.cancel();
    if (this.view.end) this.rest();
    else this.linger = this.context.runtime.clock.after(LINGER_MS, () => this.rest());
  }

  private rest(): void {
    for (const watch of this.watches.splice(0)) watch.cancel();
  }

  private async reload(): Promise<void> {
    try {
      await this.view.reload();
    } catch (error) {
      this.fail(error);
    }
  }

  /** The next wait sets a new watch, and so looks at the record again. */
  private fail(error: unknown): void {
    this.rest();
    for (const waiter of this.waiters) waiter.fail(error);
    this.waiters.clear();
  }

  private advance(): void {
    const { view } = this;
    for (const waiter of this.waiters) {
      if (!view.end && view.lastConfirmed <= waiter.entryId) continue;
      this.waiters.delete(waiter);
      waiter.end();
    }
    if (this.waiters.size === 0) return;
    for (const bookie of lastFragment(view.ledger).ensemble) {
      const poller = this.pollerOf(bookie);
      if (!poller.isBusy) void this.poll(bookie, poller);
    }
  }

  private pollerOf({ name }: BookieId): Poller {
    const poller = this.pollers.get(name) ?? {
      backoff: new Backoff(this.context.runtime.random, FIRST_PAUSE_MS, LONGEST_PAUSE_MS),
      isBusy: false,
    };
    this.pollers.set(name, poller);
    return poller;
  }

  private async poll(bookie: BookieId, poller: Poller): Promise<void> {
    const { clock } = this.context.runtime;
    const pastEntryId = this.view.lastConfirmed;
    const askedAtMs = clock.monotonic();
    poller.isBusy = true;
    const mark = await this.ask(bookie, pastEntryId);
    const wasHeld = clock.monotonic() - askedAtMs >= LONGEST_PAUSE_MS;
    if (mark > pastEntryId || wasHeld) poller.backoff.reset();
    else await sleep(clock, poller.backoff.nextDelayMs());
    poller.isBusy = false;
    this.view.confirm(mark);
    this.advance();
  }

  /** A bookie that fails has no news. */
  private async ask({ name, incarnation }: BookieId, pastEntryId: number): Promise<number> {
    const { ledgerId } = this.view;
    const wait = { pastEntryId, timeoutMs: LONG_POLL_MS };
    try {
      return await this.context.bookies
        .service(name)
        .lastConfirmed({ incarnation, ledgerId, fence: false, wait });
    } catch (cause) {
      if (hasCode(cause, 'CLIENT_CLOSED')) {
        this.fail(new LedgerError('BOOKIES_UNAVAILABLE', 'the ledger client is closed', { cause }));
      }
      return -1;
    }
  }
}
