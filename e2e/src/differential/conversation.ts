import { inspect } from 'node:util';
import { APIS, type ApiName, ERRORS, type OutgoingRequest, type ResponseOf } from '@varve/protocol/kafka';
import { eventually } from '@varve/testing';
import { Dice } from '../dice.ts';
import { KafkaWireClient } from '../kafka-wire-client.ts';
import { comparable } from './comparable.ts';
import type { ComparedServer } from './servers.ts';

export const TOPIC_RESOURCE = 2;
export const TIMEOUT_MS = 30_000;
/** Kafka 4 refuses the earlier ones, and Varve only advertises them. */
const FIRST_PRODUCE_VERSION = 3;

const ON_ONE_LINE = {
  depth: null,
  breakLength: Number.POSITIVE_INFINITY,
  compact: true,
  maxStringLength: 80,
};

export interface Exchange {
  readonly request: string;
  readonly response: unknown;
}

export interface AskOptions<Name extends ApiName> {
  /** By default, any that Varve offers. */
  readonly version?: number;
  /** The part of the response that is compared. */
  readonly view?: (response: ResponseOf<Name>) => unknown;
}

/** One seed's requests to one server, and what it answered. The same seed and answers lead to the same requests. */
export class Conversation {
  readonly dice: Dice;
  private readonly exchanges: Exchange[] = [];
  private readonly aliases = new Map<string, string>();
  private readonly clients: KafkaWireClient[] = [];
  private markers = 0;

  private constructor(
    private readonly server: ComparedServer,
    private readonly prefix: string,
    seed: number,
    /** What is sent on it is not recorded. */
    readonly client: KafkaWireClient,
  ) {
    this.dice = new Dice(seed);
    this.clients.push(client);
  }

  /** @param prefix keeps its topics and groups apart from those of other conversations */
  static async open(server: ComparedServer, prefix: string, seed: number): Promise<Conversation> {
    return new Conversation(server, prefix, seed, await KafkaWireClient.connect(server.address));
  }

  get transcript(): Exchange[] {
    return this.exchanges.map(({ request, response }) => ({
      request,
      response: comparable(response, this.aliases),
    }));
  }

  name(short: string): string {
    return `${this.prefix}-${short}`;
  }

  owns(name: string | null): boolean {
    return name?.startsWith(`${this.prefix}-`) ?? false;
  }

  alias(madeUp: string, name: string): void {
    this.aliases.set(madeUp, name);
  }

  versionOf(api: ApiName, least = 0): number {
    const { minVersion, maxVersion } = APIS[api];
    const first = api === 'produce' ? FIRST_PRODUCE_VERSION : minVersion;
    return this.dice.whole(Math.max(first, least), maxVersion);
  }

  async ask<Name extends ApiName>(
    api: Name,
    body: OutgoingRequest<Name>,
    { version = this.versionOf(api), view }: AskOptions<Name> = {},
  ): Promise<ResponseOf<Name>> {
    const request = `${api} v${version} ${inspect(body, ON_ONE_LINE)}`;
    const response = await this.client.call(api, version, body).catch((cause: unknown) => {
      throw new Error(`no answer to ${request}`, { cause });
    });
    this.record(request, view ? view(response) : response);
    return response;
  }

  record(request: string, response: unknown): void {
    this.exchanges.push({ request, response });
  }

  /** For a request that waits for others. */
  async connectAgain(): Promise<KafkaWireClient> {
    const client = await KafkaWireClient.connect(this.server.address);
    this.clients.push(client);
    return client;
  }

  /** Creates it, and resolves to its id. */
  async createTopic(
    name: string,
    numPartitions: number,
    settings: Record<string, string> = {},
  ): Promise<string> {
    const configs = Object.entries(settings).map(([key, value]) => ({ name: key, value }));
    const topics = [{ name, numPartitions, replicationFactor: 1, configs }];
    const [created] = (await this.client.call('createTopics', 7, { topics })).topics;
    if (created?.errorCode !== ERRORS.none)
      throw new Error(`could not create ${name}: ${created?.errorMessage}`);
    this.alias(created.topicId, `the id of ${name}`);
    await this.settle();
    return created.topicId;
  }

  async deleteTopics(topicNames: readonly string[]): Promise<void> {
    await this.client.call('deleteTopics', 5, { topicNames, timeoutMs: TIMEOUT_MS });
  }

  /**
   * Waits until the server acts on every change so far. Kafka's broker shows a set of changes and then acts on it,
   * so once a second marker shows, it has acted on all that came with the first.
   */
  async settle(): Promise<void> {
    if (!this.server.lags) return;
    const name = this.name('marker');
    if (this.markers === 0) {
      await this.client.call('createTopics', 7, {
        topics: [{ name, numPartitions: 1, replicationFactor: 1 }],
      });
    }
    await this.mark(name);
    await this.mark(name);
  }

  async close(): Promise<void> {
    await Promise.all(this.clients.map((client) => client.close()));
  }

  private async mark(resourceName: string): Promise<void> {
    const resource = { resourceType: TOPIC_RESOURCE, resourceName };
    const marker = { name: 'flush.ms', value: String(++this.markers) };
    await this.client.call('alterConfigs', 2, { resources: [{ ...resource, configs: [marker] }] });
    const shows = async (): Promise<boolean> => {
      const resources = [{ ...resource, configurationKeys: [marker.name] }];
      const { results } = await this.client.call('describeConfigs', 4, { resources });
      return results[0]?.configs[0]?.value === marker.value;
    };
    await eventually(shows, 'Kafka to catch up with its controller');
  }
}
