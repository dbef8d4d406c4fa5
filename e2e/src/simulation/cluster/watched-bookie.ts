import {
  type AddRequest,
  type BookieService,
  headerOf,
  type LastConfirmedRequest,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '@varve/bookie';
import { hasCode } from '@varve/runtime';
import type { BookieChecker } from '../checker/bookie-checker.ts';
import type { Coverage } from '../coverage.ts';

/** The same bookie, with each of its answers shown to the checker before anyone else hears it. */
export class WatchedBookie implements BookieService {
  constructor(
    private readonly name: string,
    private readonly bookie: BookieService,
    private readonly checker: BookieChecker,
    private readonly coverage?: Coverage,
  ) {}

  async add(request: AddRequest): Promise<void> {
    const header = headerOf(request.entry);
    try {
      await this.bookie.add(request);
    } catch (error) {
      if (hasCode(error, 'FENCED')) this.coverage?.count('add refused as FENCED');
      if (hasCode(error, 'SUSPECT')) this.coverage?.count('add refused as SUSPECT');
      throw error;
    }
    this.checker.added(this.name, header, request.recovery ? 'recovery' : 'writer');
    if (request.recovery) this.coverage?.count('entry written back');
  }

  async read(request: ReadRequest): Promise<ReadReply> {
    const { ledgerId, firstEntryId: entryId } = request;
    if (request.fence) this.checker.recoveryReadArrived(ledgerId);
    const denied = this.checker.reading(this.name, { ledgerId, entryId });
    try {
      const reply = await this.lookUp(request, this.bookie.read(request));
      if (reply.kind !== 'found') denied(reply.kind);
      if (reply.kind === 'doubtful') this.coverage?.count('read answered doubtful');
      return reply;
    } catch (error) {
      if (!hasCode(error, 'DAMAGED')) throw error;
      denied('damaged');
      this.coverage?.count('read refused as DAMAGED');
      throw error;
    }
  }

  lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    return this.lookUp(request, this.bookie.lastConfirmed(request));
  }

  publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    return this.bookie.publishConfirmed(request);
  }

  private async lookUp<T>({ ledgerId, fence }: LastConfirmedRequest, lookup: Promise<T>): Promise<T> {
    try {
      const answer = await lookup;
      if (fence) this.checker.fenced(this.name, ledgerId);
      return answer;
    } catch (error) {
      if (hasCode(error, 'COLLECTED')) this.checker.collected(this.name, ledgerId);
      throw error;
    }
  }
}
