import { deferred, within } from '@varve/runtime';
import { formatTopicName } from '../catalog/names.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import type { Throttle } from '../limits/rate-limits.ts';
import type { Consumer, ConsumerClient } from '../subscriptions/consumer.ts';
import { EARLIEST } from '../subscriptions/position.ts';
import type { SubscribeOptions } from '../subscriptions/subscription-table.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import { connectorPath, connectorRecord, sharesSubscription, subscriptionOf } from './connector-records.ts';
import type { SinkDefinition } from './definition.ts';
import { asMessage, emptyLoad, type Load, loadsFrom } from './departures.ts';
import type { SinkLink } from './far-side.ts';
import { sendLetters } from './letters.ts';
import { Poster } from './poster.ts';
import { onAbort, pause } from './signals.ts';
import type { TaskScene } from './task-scene.ts';

const IDLE_CHECK_MS = 2000;

/** Carries one partition's records to another system, until it fails or is ended. Each is acknowledged once that has it. */
export async function runSink(scene: TaskScene, definition: SinkDefinition): Promise<void> {
  const { context, connector, signal } = scene;
  const info = await context.catalog.partition(scene.partition, { create: false });
  const { partition, release } = await (await context.owners.partitionsHere(info.name)).lease(info);
  onAbort(signal, release);
  const consumer = await subscribe(scene, partition);
  if (!consumer) return;
  const lane = `${connector.id}-${info.topicId}-${info.name.partition ?? 0}`;
  const link = await (await context.farSides()).openSink(definition, lane, signal);
  // Opening a link may fence the others, so an owner that had been deposed by then must send nothing over it.
  await partition.owned?.confirmOwnership();
  await new Sink(scene, partition, consumer, link).run();
}

/** The consumer takes no deliveries. It holds the subscription, and hears when that is moved, deleted or unloaded. */
async function subscribe(scene: TaskScene, partition: ServedPartition): Promise<Consumer | undefined> {
  const { context, connector, signal, restart } = scene;
  const ignore = (): void => {};
  const client: ConsumerClient = {
    address: 'the broker',
    software: connector.definition.kind,
    writable: false,
    disconnected: restart,
    redirect: async () => restart(),
    probe: async () => {},
    deliver: ignore,
    activeChanged: ignore,
    reachedEnd: ignore,
  };
  const options: SubscribeOptions = {
    subscription: subscriptionOf(connector),
    durable: true,
    start: () => EARLIEST,
    type: 'exclusive',
    name: connector.name,
    priority: 0,
    client,
  };
  const consumer = await partition.addConsumer(options, ignore);
  onAbort(signal, () => consumer.close('orderly'));
  // That may have made the subscription again, just after the connector's deletion had deleted it.
  const current = (await context.records.getLatest(connectorRecord, connectorPath(connector.name)))?.value;
  if (sharesSubscription(connector, current)) return current?.id === connector.id ? consumer : undefined;
  await consumer.subscription.unsubscribe(true);
  return undefined;
}

class Sink {
  private readonly poster: Poster;
  /** A far side that keeps its own place is sent all from there on, wherever the subscription is skipped to. */
  private appliedOffset: number;
  private limited: { readonly info: PartitionInfo; readonly throttle: Throttle } | undefined;

  constructor(
    private readonly scene: TaskScene,
    private readonly partition: ServedPartition,
    private readonly consumer: Consumer,
    private readonly link: SinkLink,
  ) {
    this.poster = new Poster(scene);
    this.appliedOffset = link.appliedOffset ?? Number.POSITIVE_INFINITY;
  }

  async run(): Promise<void> {
    const { scene, partition, consumer } = this;
    // The far side has lost some. A seek ends this attempt.
    if (this.nextOffset < consumer.subscription.acknowledged.mark)
      return consumer.subscription.seek({ record: this.nextOffset }, undefined);
    if (this.isCaughtUp) await this.send(emptyLoad(this.nextOffset));
    while (!scene.signal.aborted) {
      if (this.isCaughtUp && !(await this.growth())) await this.send(emptyLoad(this.nextOffset));
      if (this.isCaughtUp) continue;
      for await (const load of loadsFrom(partition, this.nextOffset)) {
        await this.send(load);
        // Somebody has skipped ahead.
        if (this.nextOffset > load.endOffset) break;
      }
    }
  }

  private get nextOffset(): number {
    const { mark } = this.consumer.subscription.acknowledged;
    return Math.max(Math.min(mark, this.appliedOffset), this.partition.log.startOffset);
  }

  private get isCaughtUp(): boolean {
    return this.nextOffset >= this.partition.log.endOffset;
  }

  /** False if there has been none for a while. */
  private async growth(): Promise<boolean> {
    const { context, log } = this.partition;
    const grown = deferred<boolean>();
    const stopListening = log.onAppended(() => grown.resolve(true));
    return (
      (await within(context.runtime.clock, IDLE_CHECK_MS, grown.promise).finally(stopListening)) ?? false
    );
  }

  private async send({ departures, unreadable, bytes, endOffset }: Load): Promise<void> {
    const { scene, consumer, link } = this;
    scene.signal.throwIfAborted();
    const rejected = await link.write(departures, endOffset);
    if (link.appliedOffset !== undefined) this.appliedOffset = endOffset;
    const letters = [...unreadable, ...rejected].map(({ departure, reason }) => ({
      message: asMessage(departure),
      origin: `${formatTopicName(scene.partition)} ${departure.offset}`,
      reason,
    }));
    await sendLetters(scene, this.poster, letters);
    // After a seek, these offsets may be wanted again.
    scene.signal.throwIfAborted();
    consumer.subscription.skipTo(endOffset);
    consumer.delivered.count(departures.length, bytes);
    await consumer.subscription.flush();
    scene.progressed({ moved: departures.length - rejected.length, deadLettered: letters.length });
    const restMs = this.throttle.charge(departures.length, bytes);
    if (restMs > 0) await pause(scene.context.runtime.clock, restMs, scene.signal);
  }

  private get throttle(): Throttle {
    const { info, context } = this.partition;
    if (this.limited?.info !== info)
      this.limited = { info, throttle: context.rates.dispatching(info, this.consumer.subscription.name) };
    return this.limited.throttle;
  }
}
