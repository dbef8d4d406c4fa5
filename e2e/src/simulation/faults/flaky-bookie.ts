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
import type { World } from '../world.ts';

/** The share of requests, and of replies, that meet each fate. */
export interface Flakiness {
  delayRate: number;
  lossRate: number;
  garbleRate: number;
}

export const STEADY: Readonly<Flakiness> = { delayRate: 0, lossRate: 0, garbleRate: 0 };

/**
 * Delays, loses and garbles single requests and replies. Overload and reconnection cause the same, but far
 * too seldom to reach the races of recovery, in which one request must overtake another to the same bookie.
 */
export class FlakyBookie implements BookieService {
  constructor(
    private readonly world: World,
    private readonly clock: Clock,
    private readonly bookie: BookieService,
    private readonly flakiness: Readonly<Flakiness>,
  ) {}

  add(request: AddRequest): Promise<void> {
    return this.relay(() => this.bookie.add(request));
  }

  async read(request: ReadRequest): Promise<ReadReply> {
    const reply = await this.relay(() => this.bookie.read(request));
    if (reply.kind !== 'found' || !this.world.dice.chance(this.flakiness.garbleRate)) return reply;
    this.world.coverage.count('reply garbled');
    return { kind: 'found', entries: reply.entries.map((entry) => this.garbled(entry)) };
  }

  lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    return this.relay(() => this.bookie.lastConfirmed(request));
  }

  publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    return this.relay(() => this.bookie.publishConfirmed(request));
  }

  private async relay<T>(call: () => Promise<T>): Promise<T> {
    await this.travel();
    const answer = await call();
    await this.travel();
    return answer;
  }

  private async travel(): Promise<void> {
    const { dice } = this.world;
    if (dice.chance(this.flakiness.delayRate)) await sleep(this.clock, dice.spread(1, 200));
    if (dice.chance(this.flakiness.lossRate)) throw new BookieError('UNAVAILABLE', 'a message was lost');
  }

  private garbled(entry: Buffer): Buffer {
    const copy = Buffer.from(entry);
    const position = this.world.dice.below(copy.length);
    copy.writeUInt8(copy.readUInt8(position) ^ 1, position);
    return copy;
  }
}
