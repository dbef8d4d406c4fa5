import type { Clock, Timer } from '@varve/runtime';
import { Heap } from 'heap-js';

/** Holds items until their time by the wall clock, under one timer. */
export class DelayLine<T> {
  private readonly held = new Heap<{ readonly at: number; readonly item: T }>((a, b) => a.at - b.at);
  private timer: Timer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly due: (item: T) => void,
  ) {}

  get size(): number {
    return this.held.size();
  }

  hold(item: T, at: number): void {
    this.held.push({ at, item });
    if (this.held.peek()?.item === item) this.releaseDue();
  }

  stop(): void {
    this.timer?.cancel();
  }

  private releaseDue(): void {
    this.timer?.cancel();
    for (let first = this.held.peek(); first; first = this.held.peek()) {
      const leftMs = first.at - this.clock.now();
      if (leftMs > 0) {
        this.timer = this.clock.after(leftMs, () => this.releaseDue());
        return;
      }
      this.held.pop();
      this.due(first.item);
    }
  }
}
