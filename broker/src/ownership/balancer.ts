import type { Runtime, Timer } from '@varve/runtime';
import pLimit from 'p-limit';
import type { Peer } from '../peers/peer.ts';
import type { Peers } from '../peers/peers.ts';
import type { Holdings } from './holdings.ts';
import { type Move, planShedding } from './shedding.ts';
import type { Tenure } from './tenure.ts';

/** On average. Rounds are scattered, so that brokers seldom shed to the same newcomer at once. */
const ROUND_MS = 2000;
/** A burst is not worth a move: the imbalance must last this many rounds. */
const ROUNDS_OF_IMBALANCE = 3;
/** A bundle that has just come stays this long, so that no two brokers can trade it back and forth. */
const LEAST_TENURE_MS = 30_000;
const MOVES_AT_ONCE = 4;

/** Hands bundles to brokers that have much less to do than this one. */
export class Balancer {
  private readonly moves = pLimit(MOVES_AT_ONCE);
  private timer: Timer | undefined;
  private unbalancedRounds = 0;
  private stopped = false;

  /** @param mayShed is false while a hand-over could not be finished */
  constructor(
    private readonly runtime: Runtime,
    private readonly holdings: Holdings,
    private readonly peers: Peers,
    private readonly mayShed: () => boolean,
  ) {}

  /** It keeps going for as long as there are peers. */
  wake(): void {
    if (this.stopped || this.peers.all.length === 0) return;
    const { clock, random } = this.runtime;
    this.timer ??= clock.after(ROUND_MS * (0.5 + random.fraction()), async () => {
      await this.runRound();
      this.timer = undefined;
      this.wake();
    });
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  private async runRound(): Promise<void> {
    const serving = this.holdings.all.filter(({ phase }) => phase === 'serving');
    const others = this.peers.all.filter(({ available }) => available);
    const settledBeforeMs = this.runtime.clock.monotonic() - LEAST_TENURE_MS;
    const movable = serving.filter(({ beganAtMs }) => beganAtMs <= settledBeforeMs);
    const plan = planShedding(this.holdings.load, movable, others);
    this.unbalancedRounds = plan.length > 0 ? this.unbalancedRounds + 1 : 0;
    if (this.unbalancedRounds < ROUNDS_OF_IMBALANCE) return;
    this.unbalancedRounds = 0;
    await Promise.all(plan.map((move) => this.moves(() => this.carryOut(move))));
  }

  private async carryOut({ bundle: tenure, to }: Move<Tenure, Peer>): Promise<void> {
    if (this.stopped || !this.mayShed() || !to.available || tenure.phase !== 'serving') return;
    this.runtime.logger.info({ bundle: tenure.name, to: to.listing.pulsarUrl }, 'shedding a bundle');
    await this.holdings.handOver(tenure, to);
  }
}
