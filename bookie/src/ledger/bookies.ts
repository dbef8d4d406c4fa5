import type { Watch } from '@varve/metadata';
import { BookieError, type BookieService } from '../bookie-service.ts';
import type { BookieId, BookieListing } from '../registry/bookie-records.ts';
import type { BookieHealth } from './bookie-health.ts';

/** A bookie, with what its listing says. */
export interface RunningBookie extends Readonly<Omit<BookieListing, 'incarnation'>> {
  readonly id: BookieId;
}

/** Which bookies there are, and how to call them. Only a `fresh` listing waits for the metadata store. */
export interface Bookies {
  /** Where this client is. */
  readonly zone?: string | undefined;
  /** The running bookies, as last heard. */
  readonly listed: readonly RunningBookie[];
  /** Those that have no listing and are not retired, each with what its last listing said, if that was heard. */
  readonly unlisted: readonly RunningBookie[];
  readonly health: BookieHealth;
  /** `fresh` asks the metadata store, where otherwise what was last heard will do. */
  running(options: { fresh: boolean }): Promise<readonly RunningBookie[]>;
  /** Calls `changed` after the listings change, and when a bookie starts or stops failing. */
  watch(changed: () => void): Watch;
  /** Never fails: calls to a bookie that cannot be found reject as `UNAVAILABLE`. */
  service(name: string): BookieService;
  close(): void;
}

export interface LocalBookie extends BookieService {
  readonly space?: { readonly full: boolean; readonly freeBytes: number };
  watchSpace?(changed: () => void): Watch;
}

/** The one bookie in this process, called with no network between. */
export function localBookie(id: BookieId, bookie: LocalBookie): Bookies {
  const list = (): RunningBookie[] => [
    { id, freeBytes: bookie.space?.freeBytes, readOnly: bookie.space?.full ? 'full' : undefined },
  ];
  return {
    get listed() {
      return list();
    },
    unlisted: [],
    // There is no other to turn to.
    health: { isFailing: () => false, failed: () => {} },
    running: async () => list(),
    watch: (changed) => bookie.watchSpace?.(changed) ?? { cancel: () => {} },
    service: (name) => (name === id.name ? bookie : missingBookie(name)),
    close: () => {},
  };
}

export function missingBookie(name: string): BookieService {
  const refuse = (): Promise<never> =>
    Promise.reject(new BookieError('UNAVAILABLE', `bookie ${name} is not running`));
  return { add: refuse, read: refuse, lastConfirmed: refuse, publishConfirmed: refuse };
}

/** Whether none is registered. One that is down counts until it is decommissioned. */
export function hasNoBookies({ listed, unlisted }: Bookies): boolean {
  return listed.length + unlisted.length === 0;
}

export function listingOf(bookies: Bookies, name: string): RunningBookie | undefined {
  return bookies.listed.find(({ id }) => id.name === name);
}

export function zoneOf(bookies: Bookies, name: string): string | undefined {
  return (listingOf(bookies, name) ?? bookies.unlisted.find(({ id }) => id.name === name))?.zone;
}

export function isSameBookie(a: BookieId, b: BookieId): boolean {
  return a.name === b.name && a.incarnation === b.incarnation;
}
