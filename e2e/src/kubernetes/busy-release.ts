import { checkHistory, type Violation } from '../traffic/checker.ts';
import { JavaClients } from '../traffic/java-clients.ts';
import type { Traffic } from '../traffic/traffic.ts';
import type { Change } from './changes.ts';
import { KIND_PROFILE } from './commands.ts';
import type { Namespace } from './namespace.ts';
import { podTraffic } from './pod-traffic.ts';
import { Release, type Values } from './release.ts';

const TYPES = ['Shared', 'Key_Shared'] as const;
const MESSAGES_PER_SECOND = 40;

/** The small profile, with segments so short that every bookie soon has some. */
export async function smallRelease(
  namespace: Namespace,
  brokers: number,
  more: Values = {},
): Promise<Release> {
  const release = new Release(namespace, 'varve', [KIND_PROFILE]);
  await release.upgrade({
    broker: { replicas: brokers },
    external: { hosts: await release.externalNames() },
    settings: { 'segment.bytes': '64KiB' },
    ...more,
  });
  return release;
}

/** A release under steady traffic: from the official Java client outside the cluster, and from ours inside. */
export class BusyRelease {
  private constructor(
    readonly release: Release,
    private readonly java: JavaClients,
    private readonly sides: { readonly outside: Traffic; readonly inside: Traffic },
  ) {}

  static async start(release: Release): Promise<BusyRelease> {
    const [java, url, credentials, inside] = await Promise.all([
      JavaClients.start(),
      release.externalUrl(),
      release.credentials(),
      podTraffic(release),
    ]);
    const sides = { outside: await java.traffic({ serviceUrl: () => url, credentials }), inside };
    for (const [side, traffic] of Object.entries(sides)) {
      for (const type of TYPES) {
        const topic = `${side}-${type}`;
        traffic.consume(topic, { type });
        traffic.consume(topic, { type });
        await traffic.produce(topic, { perSecond: MESSAGES_PER_SECOND }).publishes(100);
      }
    }
    return new BusyRelease(release, java, sides);
  }

  /** Resolves to the longest that a publish waited, once all that was sent meanwhile has arrived or stalled. */
  async undergo(change: Change): Promise<Record<'outside' | 'inside', number>> {
    const { outside, inside } = this.sides;
    for (const { waits } of [outside, inside]) waits.takeLongestMs();
    await change.make(this.release);
    await Promise.all([outside.settle(), inside.settle()]);
    return { outside: outside.waits.takeLongestMs(), inside: inside.waits.takeLongestMs() };
  }

  /** Stops the traffic, and reads every topic from its start. */
  async readBack(): Promise<void> {
    const { outside, inside } = this.sides;
    await Promise.all([outside.stopAll(), inside.stopAll()]);
    for (const event of inside.history.splice(0)) outside.record(event);
    for (const side of Object.keys(this.sides)) {
      for (const type of TYPES) outside.read(`${side}-${type}`);
    }
    await outside.settle();
  }

  /** No client should see an error either: each has only to wait. */
  get violations(): Violation[] {
    const histories = Object.values(this.sides).flatMap(({ history }) =>
      history.length > 0 ? [history] : [],
    );
    const errors = histories
      .flat()
      .flatMap((event) => ('reason' in event ? `${event.actor}: ${event.reason}` : []));
    return [
      ...histories.flatMap((history) => checkHistory(history, { confirmed: 200, received: 200 })),
      ...errors.slice(0, 5).map((detail) => ({ rule: 'a client saw an error', detail })),
    ];
  }

  async close(): Promise<void> {
    for (const traffic of Object.values(this.sides)) traffic.close();
    await this.java.close();
  }
}
