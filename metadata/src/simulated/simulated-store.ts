import type { Random } from '@varve/runtime';
import type { SimulatedProcess, Simulation } from '@varve/runtime/simulated';
import { PathListeners } from '../listeners.ts';
import {
  MetadataError,
  type MetadataStore,
  type Operation,
  type SessionState,
  type StoredNode,
  storeClosed,
  type Watch,
} from '../store.ts';
import { copyForReader, type TreeView } from '../tree/tree.ts';
import { validateCommit, validatePath } from '../validation.ts';
import { Link, unavailable } from './link.ts';
import type { Service } from './service.ts';

export class SimulatedStore implements MetadataStore {
  readonly link: Link;
  private readonly random: Random;
  private readonly watchers = new PathListeners();
  private readonly observing: Watch;
  /** The latest position that this client is known to have seen. No read is answered from before it. */
  private seenPosition: number;
  private closing: Promise<void> | undefined;

  constructor(
    simulation: Simulation,
    process: SimulatedProcess,
    private readonly service: Service,
    sessionTimeoutMs: number,
  ) {
    this.random = simulation.random;
    this.seenPosition = service.position;
    this.link = new Link(simulation, process, service, sessionTimeoutMs, () => {
      this.catchUp();
      this.notify(this.watchers.paths());
    });
    this.observing = service.observers.add((paths) => this.notify(paths));
    process.onExit(() => this.observing.cancel());
  }

  get sessionState(): SessionState {
    return this.link.status.state;
  }

  async get(path: string): Promise<StoredNode | undefined> {
    validatePath(path);
    return this.call(() => copyForReader(this.viewForRead().get(path)), unavailable);
  }

  async children(path: string): Promise<string[]> {
    validatePath(path);
    return this.call(() => [...this.viewForRead().childNames(path)].sort(), unavailable);
  }

  async commit(operations: readonly Operation[]): Promise<void> {
    validateCommit(operations);
    return this.call((session) => this.serveCommit(session, operations), outcomeUnknown);
  }

  async sync(): Promise<void> {
    return this.call(() => this.catchUp(), unavailable);
  }

  watch(path: string, changed: () => void): Watch {
    validatePath(path);
    const watch = this.watchers.add(path, changed);
    if (this.closing) watch.cancel();
    this.notify([path]);
    return watch;
  }

  watchSession(changed: (state: SessionState) => void): Watch {
    return this.link.status.listeners.add(changed);
  }

  close(): Promise<void> {
    this.watchers.clear();
    this.observing.cancel();
    this.closing ??= this.link.close();
    return this.closing;
  }

  private call<T>(serve: (session: number) => T, lost: () => MetadataError): Promise<T> {
    if (this.closing) throw storeClosed();
    return this.link.call(serve, lost);
  }

  private serveCommit(session: number, operations: readonly Operation[]): void {
    if (this.happens(this.service.faults.lostReplyRate)) {
      if (this.happens(0.5)) this.commitUnheard(session, operations);
      throw outcomeUnknown();
    }
    try {
      this.service.commit(session, operations);
    } finally {
      // A refusal comes from the leader too.
      this.catchUp();
    }
  }

  /** The client learns nothing, so even its own later reads may miss the commit. */
  private commitUnheard(session: number, operations: readonly Operation[]): void {
    try {
      this.service.commit(session, operations);
    } catch (error) {
      if (!(error instanceof MetadataError)) throw error;
    }
  }

  private viewForRead(): TreeView {
    if (this.happens(this.service.faults.staleReadRate)) {
      const oldest = Math.max(this.seenPosition, this.service.oldestPosition);
      const lags = oldest < this.service.position;
      this.seenPosition = lags ? oldest + this.random.below(this.service.position - oldest) : oldest;
    } else {
      this.catchUp();
    }
    return this.service.viewAt(this.seenPosition);
  }

  private catchUp(): void {
    this.seenPosition = this.service.position;
  }

  /** A client that hears of a change can read it. One that has no connection hears when it is back. */
  private notify(paths: Iterable<string>): void {
    if (!this.link.connected) return;
    for (const path of paths) {
      if (!this.watchers.has(path)) continue;
      this.catchUp();
      this.link.tellClient(() => this.watchers.notify(path));
    }
  }

  private happens(rate: number): boolean {
    return rate > 0 && this.random.fraction() < rate;
  }
}

function outcomeUnknown(): MetadataError {
  return new MetadataError('METADATA_OUTCOME_UNKNOWN', 'the reply to a commit was lost');
}
