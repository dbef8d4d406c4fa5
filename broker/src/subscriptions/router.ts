import { Heap } from 'heap-js';
import type { Consumer } from './consumer.ts';
import type { Span } from './dispatcher.ts';
import type { Routing } from './routing.ts';

/** An entry that has been read and is not yet acknowledged. Its bytes are read again when they are needed. */
export interface Tracked extends Span, Routing {
  /** The consumer that has it now. */
  holder: Consumer | undefined;
  /** It was acknowledged while it waited. Routers drop it when they come to it. */
  completed: boolean;
}

export interface Match {
  readonly tracked: Tracked;
  readonly consumer: Consumer;
}

/** Holds the entries that wait for a consumer, and says who may have which. */
export interface Router {
  added(consumer: Consumer): void;
  /** Whatever it held has been released already. */
  removed(consumer: Consumer): void;
  consumerReady(consumer: Consumer): void;
  /** Whether some consumer is ready, so that reading further may find it something. */
  hasAppetite(): boolean;
  enqueue(tracked: Tracked): void;
  /** A delivery that could be made now. The entry goes on waiting until `take`. */
  match(): Match | undefined;
  take(match: Match): void;
  /** Its holder has acknowledged it, asked for it again, or left. */
  released(tracked: Tracked): void;
}

/** Waiting entries, lowest offset first. */
export class WaitingLine {
  private readonly heap = new Heap<Tracked>((a, b) => a.firstOffset - b.firstOffset);

  add(tracked: Tracked): void {
    this.heap.push(tracked);
  }

  first(): Tracked | undefined {
    while (this.heap.peek()?.completed) this.heap.pop();
    return this.heap.peek();
  }

  removeFirst(): void {
    this.heap.pop();
  }

  removeAll(): Tracked[] {
    const all = this.heap.toArray();
    this.heap.clear();
    return all;
  }
}
