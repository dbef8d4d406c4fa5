import { hasCode, toError } from '@varve/runtime';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import type { OrderOf } from '../orders/order-forms.ts';
import type { Incoming } from './far-side.ts';
import { ordersFor, type Posting } from './posting.ts';
import { pause } from './signals.ts';
import type { TaskScene } from './task-scene.ts';

/** How soon it learns that a rate or a quota has been lifted. */
const RECHECK_MS = 1000;
const NO_ROOM = ['BACKLOG_HOLD', 'BACKLOG_REJECT', 'STORAGE_FULL'];

/** Stores one attempt's messages, whichever brokers own their partitions, and waits for those partitions' rates and quotas. */
export class Poster {
  /** By partition: when its rates let it be sent more. */
  private readonly rests = new Map<string, number>();

  constructor(private readonly scene: TaskScene) {}

  /** In order. */
  async post(posting: Posting, messages: readonly Incoming[]): Promise<void> {
    const { clock } = this.scene.context.runtime;
    const { to } = posting;
    const title = formatTopicName(to);
    for (const order of ordersFor(posting, messages)) {
      await this.rest(posting, this.rests.get(title));
      const { restMs } = await this.send(to, order);
      this.rests.set(title, clock.monotonic() + restMs);
    }
  }

  private async rest({ to, producer }: Posting, untilMs = Number.NEGATIVE_INFINITY): Promise<void> {
    const { context, signal } = this.scene;
    const { clock } = context.runtime;
    while (untilMs - clock.monotonic() > RECHECK_MS) {
      await pause(clock, RECHECK_MS, signal);
      const { restMs } = await this.send(to, { producer, batches: [] });
      if (restMs === 0) return;
    }
    if (untilMs > clock.monotonic()) await pause(clock, untilMs - clock.monotonic(), signal);
  }

  /** It waits for room, since each new attempt would store the other partitions' messages again. */
  private async send(to: TopicName, order: OrderOf<'ingest'>): Promise<{ restMs: number }> {
    const { context, signal, stalled } = this.scene;
    for (;;) {
      signal.throwIfAborted();
      try {
        return await context.owners.order(to, 'ingest', order);
      } catch (error) {
        if (!hasCode(error, ...NO_ROOM)) throw error;
        stalled(toError(error));
      }
      await pause(context.runtime.clock, RECHECK_MS, signal);
    }
  }
}
