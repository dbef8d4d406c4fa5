import { createInterface, type Interface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Actor, PATIENCE_MS } from './actor.ts';
import { Debts } from './debts.ts';
import { type HistoryEvent, type Part, type Protocol, parseEvent, type SubscriptionType } from './history.ts';
import { Waits } from './waits.ts';

const POLL_MS = 100;
const ENDLESS = 2 ** 31 - 1;
const VERBS = { producer: 'produce', consumer: 'consume', reader: 'read' } as const;

export interface TrafficOptions {
  /** Asked whenever an actor joins. */
  readonly serviceUrl: () => string;
  /** Likewise, for Kafka's clients. */
  readonly kafkaServers?: () => string;
  /** Only its pings tell a client that a broker is frozen. The default is the client's own. */
  readonly keepAliveSeconds?: number;
  /** Paths as the clients see them. */
  readonly credentials?: { readonly caFile: string; readonly tokenFile: string } | undefined;
}

export interface ProducerOptions {
  /** By default it goes on until it is stopped. */
  readonly count?: number;
  readonly perSecond?: number;
  readonly bytes?: number;
  readonly batched?: boolean;
  readonly protocol?: Protocol;
  /** Replaces the traffic's own. */
  readonly url?: string;
  /** For Pulsar's client, which takes them in turn. */
  readonly keys?: readonly string[];
  /** How Pulsar's client picks a key's partition. */
  readonly hashing?: 'JavaStringHash' | 'Murmur3_32Hash';
}

export interface ConsumerOptions {
  readonly type?: SubscriptionType;
  /** `plain` is as the client does by default: in groups, with no receipts. */
  readonly acks?: 'receipted' | 'plain' | 'none';
}

/** Clients at work, and the history of all that they do. */
export class Traffic {
  readonly history: HistoryEvent[] = [];
  readonly waits = new Waits();
  private readonly lines: Interface;
  private readonly debts = new Debts();
  private readonly actors = new Map<string, Actor>();
  private readonly running = new Set<Actor>();

  constructor(
    private readonly socket: Duplex,
    private readonly options: TrafficOptions,
  ) {
    this.lines = createInterface({ input: socket }).on('line', (line) => {
      const event = parseEvent(line);
      this.record(event);
      this.waits.hear(event);
      this.actors.get(event.actor)?.hear(event);
    });
  }

  produce(topic: string, options: ProducerOptions = {}): Actor {
    const defaults = { count: ENDLESS, perSecond: 200, bytes: 100, batched: false };
    const { protocol = 'pulsar' } = options;
    const part = { role: 'producer', isIdempotent: protocol === 'kafka' } as const;
    const keys = options.keys && { keys: options.keys.map(encodeURIComponent).join(',') };
    return this.join(topic, part, protocol, { ...defaults, ...options, ...keys });
  }

  /** Resolves when all have their receipts. */
  async publish(topic: string, count: number, options: ProducerOptions = {}): Promise<void> {
    const producer = this.produce(topic, { perSecond: 10_000, ...options, count });
    await producer.reach('confirmed', count);
    await producer.stop();
  }

  /** A topic has one subscription of each type. */
  consume(topic: string, { type = 'Shared', acks = 'receipted' }: ConsumerOptions = {}): Actor {
    const protocol = type === 'classic' || type === 'consumer' ? 'kafka' : 'pulsar';
    return this.join(topic, { role: 'consumer', subscription: type, type }, protocol, { acks });
  }

  read(topic: string, url = this.options.serviceUrl()): Actor {
    return this.join(topic, { role: 'reader' }, 'pulsar', { url });
  }

  record(event: HistoryEvent): void {
    this.history.push(event);
    this.debts.apply(event);
  }

  /** Waits until all that has been sent is answered and delivered. False if that stalls, as the checker will see. */
  async settle(): Promise<boolean> {
    this.record({ kind: 'healed' });
    let owed = this.debts.overdue().join();
    let changedAt = performance.now();
    while (owed !== '' && performance.now() - changedAt < PATIENCE_MS) {
      await sleep(POLL_MS);
      const before = owed;
      owed = this.debts.overdue().join();
      if (owed !== before) changedAt = performance.now();
    }
    this.record({ kind: 'due' });
    return owed === '';
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.running].map((actor) => actor.stop()));
  }

  close(): void {
    this.lines.close();
    this.socket.destroy();
  }

  private join(topic: string, part: Part, protocol: Protocol, settings: object): Actor {
    const name = `${topic}-${part.role}-${this.actors.size + 1}`;
    const actor: Actor = new Actor(name, () => {
      if (this.running.delete(actor)) this.order({ do: 'stop', actor: name });
    });
    this.actors.set(name, actor);
    this.running.add(actor);
    this.record({ kind: 'joined', actor: name, topic, ...part });
    const { serviceUrl, kafkaServers, keepAliveSeconds = 30, credentials } = this.options;
    const url = protocol === 'kafka' ? kafkaServers?.() : serviceUrl();
    if (url === undefined) throw new Error('this traffic was given no Kafka servers');
    const client = { protocol, url, keepAliveSeconds, ...credentials };
    this.order({ do: VERBS[part.role], actor: name, topic, ...client, ...part, ...settings });
    return actor;
  }

  private order(words: object): void {
    const line = Object.entries(words).map(([key, value]) => `${key}=${value}`);
    this.socket.write(`${line.join(' ')}\n`);
  }
}
