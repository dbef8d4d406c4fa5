import {
  type AddRequest,
  BookieError,
  type BookieService,
  type LastConfirmedRequest,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '@varve/bookie';
import { type Clock, sleep } from '@varve/runtime';
import type { Dice } from '../../dice.ts';
import type { World } from '../world.ts';

/** The share of requests, and of replies, that meet each fate. */
interface Rates {
  readonly delay: number;
  readonly loss: number;
}

export interface Flakiness {
  adds: Rates;
  reads: Rates;
  /** Requests for the last confirmed entry, which are also the fences, and those that publish it. */
  marks: Rates;
  garbleRate: number;
}

const NEVER: Rates = { delay: 0, loss: 0 };
export const STEADY: Readonly<Flakiness> = { adds: NEVER, reads: NEVER, marks: NEVER, garbleRate: 0 };

export function mildFlakiness(dice: Dice): Flakiness {
  const rates = { delay: dice.pick([0, 0.02, 0.2]), loss: dice.pick([0, 0, 0.02, 0.1]) };
  return { adds: rates, reads: rates, marks: rates, garbleRate: dice.pick([0, 0.05]) };
}

/** A bookie that is bad at one thing and good at the others: it may miss every fence, yet answer reads. */
export function lopsidedFlakiness(dice: Dice): Flakiness {
  return {
    adds: { delay: dice.pick([0, 0.5, 0.9]), loss: dice.pick([0, 0, 0.3]) },
    reads: { delay: dice.pick([0, 0, 0.9]), loss: dice.pick([0, 0, 0.3]) },
    marks: { delay: dice.pick([0, 0, 0.9]), loss: dice.pick([0, 0, 0.9]) },
    garbleRate: 0,
  };
}

/**
 * Delays, loses and garbles single requests and replies. Overload and reconnection cause the same, but far
 * too seldom to reach the races of recovery, in which one request must overtake another to the same bookie.
 */
export class FlakyBookie implements BookieService {
  private lastFound: ReadReply | undefined;

  constructor(
    private readonly world: World,
    private readonly clock: Clock,
    private readonly bookie: BookieService,
    private readonly flakiness: Readonly<Flakiness>,
  ) {}

  add(request: AddRequest): Promise<void> {
    return this.relay('adds', () => this.bookie.add(request));
  }

  async read(request: ReadRequest): Promise<ReadReply> {
    const reply = await this.relay('reads', () => this.bookie.read(request));
    if (reply.kind !== 'found') return reply;
    const earlier = this.lastFound;
    this.lastFound = reply;
    const { dice, coverage } = this.world;
    if (!dice.chance(this.flakiness.garbleRate)) return reply;
    coverage.count('reply garbled');
    // A misdirected read returns sound entries, but not those that were asked for.
    if (earlier && dice.chance(0.5)) return earlier;
    return { kind: 'found', entries: reply.entries.map((entry) => this.garbled(entry)) };
  }

  lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    return this.relay('marks', () => this.bookie.lastConfirmed(request));
  }

  publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    return this.relay('marks', () => this.bookie.publishConfirmed(request));
  }

  private async relay<T>(kind: 'adds' | 'reads' | 'marks', call: () => Promise<T>): Promise<T> {
    await this.travel(this.flakiness[kind]);
    const answer = await call();
    await this.travel(this.flakiness[kind]);
    return answer;
  }

  private async travel({ delay, loss }: Rates): Promise<void> {
    const { dice } = this.world;
    if (dice.chance(delay)) await sleep(this.clock, dice.spread(1, 200));
    if (dice.chance(loss)) throw new BookieError('UNAVAILABLE', 'a message was lost');
  }

  private garbled(entry: Buffer): Buffer {
    const copy = Buffer.from(entry);
    const position = this.world.dice.below(copy.length);
    copy.writeUInt8(copy.readUInt8(position) ^ 1, position);
    return copy;
  }
}
