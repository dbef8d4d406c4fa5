import type { Logger } from '@varve/runtime';
import {
  type AddRequest,
  BookieError,
  type BookieService,
  type LastConfirmedRequest,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '../bookie-service.ts';
import type { Bookie } from '../node/index.ts';
import { type Member, memberOf } from '../registry/agenda.ts';
import type { Lookout } from '../repair/lookout.ts';

/**
 * A bookie as its clients meet it, following its decommission. A draining one asks for no new ledgers. A sealed
 * one refuses every entry, so that a client with an old listing can leave nothing on it.
 */
export class Door implements BookieService {
  private leaving: Member['leaving'];

  constructor(
    private readonly logger: Logger,
    private readonly bookie: Bookie,
    private readonly lookout: Lookout,
  ) {
    lookout.watch(() => this.follow());
    this.follow();
  }

  get isSealed(): boolean {
    return this.leaving === 'sealed';
  }

  add(request: AddRequest): Promise<void> {
    if (!this.isSealed) return this.bookie.add(request);
    return Promise.reject(new BookieError('UNAVAILABLE', `bookie ${this.bookie.id.name} is decommissioned`));
  }

  read(request: ReadRequest): Promise<ReadReply> {
    return this.bookie.read(request);
  }

  lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    return this.bookie.lastConfirmed(request);
  }

  publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    return this.bookie.publishConfirmed(request);
  }

  private follow(): void {
    const leaving = memberOf(this.lookout.roster.agenda, this.bookie.id.name)?.leaving;
    if (leaving === this.leaving) return;
    this.leaving = leaving;
    this.bookie.setDraining(leaving !== undefined);
    this.logger.info({ stage: leaving ?? 'cancelled' }, "this bookie's decommission has changed stage");
  }
}
