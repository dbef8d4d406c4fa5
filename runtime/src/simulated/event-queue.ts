export interface Ordered {
  readonly dueMs: number;
  /** Breaks ties, so that events due together keep the order in which they were made. */
  readonly sequence: number;
}

function precedes(one: Ordered, other: Ordered): boolean {
  return one.dueMs === other.dueMs ? one.sequence < other.sequence : one.dueMs < other.dueMs;
}

/** A binary heap with the earliest event on top. */
export class EventQueue<Event extends Ordered> {
  private readonly heap: Event[] = [];

  push(event: Event): void {
    let index = this.heap.length;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = this.heap[parentIndex];
      if (parent === undefined || precedes(parent, event)) break;
      this.heap[index] = parent;
      index = parentIndex;
    }
    this.heap[index] = event;
  }

  pop(): Event | undefined {
    const earliest = this.heap[0];
    const last = this.heap.pop();
    if (last !== undefined && last !== earliest) this.sinkFromTop(last);
    return earliest;
  }

  private sinkFromTop(event: Event): void {
    let index = 0;
    for (;;) {
      const leftIndex = 2 * index + 1;
      const left = this.heap[leftIndex];
      if (left === undefined) break;
      const right = this.heap[leftIndex + 1];
      const child = right !== undefined && precedes(right, left) ? right : left;
      if (precedes(event, child)) break;
      this.heap[index] = child;
      index = child === left ? leftIndex : leftIndex + 1;
    }
    this.heap[index] = event;
  }
}
