import type { Clock } from '@varve/runtime';
import type { Tenure } from '../ownership/tenure.ts';
import type { Peer } from '../peers/peer.ts';
import { type Checkup, MAX_LISTED } from './checkup.ts';

const REMEMBERED_MS = 3_600_000;

/** The peers that have gone without a word. A dead broker leaves no listing, so only its survivors can tell of it. */
export class Departures {
  private latest: { id: string; pulsarUrl: string; atMs: number }[] = [];

  constructor(private readonly clock: Clock) {}

  add({ id, listing, saidFarewell }: Peer): void {
    if (saidFarewell) return;
    const departure = { id, pulsarUrl: listing.pulsarUrl, atMs: this.clock.monotonic() };
    this.latest = [departure, ...this.latest].slice(0, MAX_LISTED);
  }

  /** A farewell can be lost, so only one that a bundle had to be taken from is called dead. */
  deaths(tenures: readonly Tenure[]): Checkup['deadPeers'] {
    const deposed = new Set(tenures.map(({ takenFrom }) => takenFrom));
    return this.latest
      .filter(({ id }) => deposed.has(id))
      .map(({ pulsarUrl, atMs }) => ({ pulsarUrl, agoMs: this.clock.monotonic() - atMs }))
      .filter(({ agoMs }) => agoMs < REMEMBERED_MS);
  }
}
