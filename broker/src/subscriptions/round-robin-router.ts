import type { Consumer } from './consumer.ts';
import { Rota } from './rota.ts';
import { type Match, type Router, type Tracked, WaitingLine } from './router.ts';

interface Level {
  readonly priority: number;
  readonly ready: Rota<Consumer>;
  members: number;
}

/** Shared: consumers take turns, and a lower priority is served only when no higher one is ready. */
export class RoundRobinRouter implements Router {
  private readonly waiting = new WaitingLine();
  /** Highest priority first. */
  private levels: Level[] = [];

  added({ priority }: Consumer): void {
    const level = this.levelOf(priority);
    if (level) {
      level.members++;
      return;
    }
    this.levels.push({ priority, ready: new Rota((consumer) => consumer.ready), members: 1 });
    this.levels.sort((a, b) => a.priority - b.priority);
  }

  removed(consumer: Consumer): void {
    const level = this.levelOf(consumer.priority);
    level?.ready.remove(consumer);
    if (level && --level.members === 0) this.levels = this.levels.filter((other) => other !== level);
  }

  consumerReady(consumer: Consumer): void {
    this.levelOf(consumer.priority)?.ready.add(consumer);
  }

  hasAppetite(): boolean {
    return this.nextConsumer() !== undefined;
  }

  enqueue(tracked: Tracked): void {
    this.waiting.add(tracked);
  }

  match(): Match | undefined {
    const tracked = this.waiting.first();
    const consumer = tracked && this.nextConsumer();
    return consumer && { tracked, consumer };
  }

  take({ consumer }: Match): void {
    this.waiting.removeFirst();
    this.levelOf(consumer.priority)?.ready.endTurn();
  }

  /** No entry waits on another. */
  released(): void {}

  private nextConsumer(): Consumer | undefined {
    return this.levels.find(({ ready }) => ready.current())?.ready.current();
  }

  private levelOf(priority: number): Level | undefined {
    return this.levels.find((level) => level.priority === priority);
  }
}
