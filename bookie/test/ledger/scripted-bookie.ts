import { deferred } from '@varve/runtime';
import {
  type AddRequest,
  BookieError,
  type BookieErrorCode,
  type BookieService,
  headerOf,
  type LastConfirmedRequest,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '../../src/index.ts';

export type CallKind = 'add' | 'write back' | 'read' | 'fence' | 'ask mark' | 'publish mark';

interface Obstacle {
  /** Every kind if empty. */
  readonly kinds: readonly CallKind[];
  readonly entryId: number | undefined;
  pass(): Promise<void>;
}

/** A real bookie, behind obstacles that a story puts in the way of its requests. */
export class ScriptedBookie implements BookieService {
  /** Every request sent to it, whether or not it got through. */
  readonly calls: { kind: CallKind; entryId: number | undefined }[] = [];
  /** Stands between the bookie and its reply. */
  alterRead: (reply: ReadReply) => ReadReply = (reply) => reply;
  private readonly obstacles = new Set<Obstacle>();

  constructor(
    readonly name: string,
    public bookie: BookieService,
  ) {}

  /** Keeps requests waiting until the returned function is called. */
  hold(kinds: readonly CallKind[] = [], entryId?: number): () => void {
    const released = deferred();
    const remove = this.obstruct({ kinds, entryId, pass: () => released.promise });
    return () => {
      remove();
      released.resolve();
    };
  }

  /** Fails requests before they arrive, until the returned function is called. */
  refuse(kinds: readonly CallKind[] = [], code: BookieErrorCode = 'UNAVAILABLE'): () => void {
    const pass = (): Promise<void> => Promise.reject(new BookieError(code, `${this.name} says ${code}`));
    return this.obstruct({ kinds, entryId: undefined, pass });
  }

  /** The entry that each request of this kind named. */
  asked(kind: CallKind): (number | undefined)[] {
    return this.calls.filter((call) => call.kind === kind).map(({ entryId }) => entryId);
  }

  async add(request: AddRequest): Promise<void> {
    await this.approach(request.recovery ? 'write back' : 'add', headerOf(request.entry).entryId);
    return this.bookie.add(request);
  }

  async read(request: ReadRequest): Promise<ReadReply> {
    await this.approach('read', request.firstEntryId);
    return this.alterRead(await this.bookie.read(request));
  }

  async lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    await this.approach(request.fence ? 'fence' : 'ask mark');
    return this.bookie.lastConfirmed(request);
  }

  async publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    await this.approach('publish mark', request.lastConfirmed);
    return this.bookie.publishConfirmed(request);
  }

  private obstruct(obstacle: Obstacle): () => void {
    this.obstacles.add(obstacle);
    return () => this.obstacles.delete(obstacle);
  }

  private async approach(kind: CallKind, entryId?: number): Promise<void> {
    this.calls.push({ kind, entryId });
    for (const obstacle of [...this.obstacles]) {
      const ofKind = obstacle.kinds.length === 0 || obstacle.kinds.includes(kind);
      if (ofKind && (obstacle.entryId ?? entryId) === entryId) await obstacle.pass();
    }
  }
}
