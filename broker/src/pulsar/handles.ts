import type { Int64 } from '@varve/protocol/pulsar';
import { BrokerError } from '../broker-error.ts';

/** Of producers, and again of consumers. A client has one for each partition that it uses. */
export const MAX_HANDLES_PER_CONNECTION = 100_000;

interface Slot<T> {
  value?: T;
}

/** A connection's producers or consumers, by the ids that its client chose. */
export class Handles<T extends { close(): void }> {
  private readonly slots = new Map<Int64, Slot<T>>();

  get size(): number {
    return this.slots.size;
  }

  /** Nothing while it is still being opened. */
  get(id: Int64): T | undefined {
    return this.slots.get(id)?.value;
  }

  *values(): Generator<T> {
    for (const { value } of this.slots.values()) if (value) yield value;
  }

  /**
   * A repeated request gets the same one again. `create` is given the function by which the broker's side
   * withdraws it, which returns false if the id has been closed or reused since.
   */
  async open(id: Int64, create: (withdraw: () => boolean) => Promise<T>): Promise<T> {
    const existing = this.slots.get(id);
    if (existing?.value) return existing.value;
    if (existing) throw new BrokerError('NOT_HERE', `an earlier request with id ${id} is still being served`);
    if (this.slots.size >= MAX_HANDLES_PER_CONNECTION) {
      throw new BrokerError(
        'NOT_ALLOWED',
        `a connection may have at most ${MAX_HANDLES_PER_CONNECTION} of these`,
      );
    }
    const slot: Slot<T> = {};
    const withdraw = (): boolean => this.slots.get(id) === slot && this.slots.delete(id);
    this.slots.set(id, slot);
    try {
      slot.value = await create(withdraw);
    } catch (error) {
      withdraw();
      throw error;
    }
    if (this.slots.get(id) === slot) return slot.value;
    slot.value.close();
    throw new BrokerError('NOT_HERE', 'it was closed while it was being opened');
  }

  /** Returns what was closed, if it had been opened. */
  close(id: Int64): T | undefined {
    const value = this.get(id);
    this.slots.delete(id);
    value?.close();
    return value;
  }

  closeAll(): void {
    for (const id of this.slots.keys()) this.close(id);
  }
}
