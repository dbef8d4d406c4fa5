import type { SimulatedProcess } from '@varve/runtime/simulated';
import type { World } from '../../world.ts';
import { BrokerConnection, type Timeouts } from './broker-connection.ts';

const CONNECT_TIMEOUT_MS = 2000;

/** An application's process. Its producers and consumers share one connection to each broker. */
export class PulsarClient {
  readonly process: SimulatedProcess;
  private readonly timeouts: Timeouts;
  private readonly dials = new Map<string, Promise<BrokerConnection | undefined>>();
  private readonly connections = new Map<string, BrokerConnection>();
  private lastId = 0;

  /**
   * @param serviceUrls the brokers that it may ask for a lookup
   * @param strayRate how often it tries one of them without asking
   */
  constructor(
    readonly world: World,
    readonly host: string,
    private readonly serviceUrls: () => readonly string[],
    private readonly strayRate = 0,
  ) {
    const { dice, simulation } = world;
    this.process = simulation.machine(host).start();
    this.timeouts = { keepAliveMs: dice.pick([1000, 1000, 5000]), requestMs: dice.pick([1500, 30_000]) };
  }

  /** For a producer or a consumer, which keeps it until it is reopened. */
  newId(): number {
    return ++this.lastId;
  }

  /** Nothing if any step fails. */
  async connectToOwner(topic: string): Promise<BrokerConnection | undefined> {
    const connection = await this.connect(this.world.dice.pick(this.serviceUrls()));
    if (this.strayRate > 0 && this.world.dice.chance(this.strayRate)) return connection;
    const reply = await connection?.request((requestId) => ({ type: 'lookup', topic, requestId }));
    const url = reply?.type === 'lookupResponse' ? reply.brokerServiceUrl : undefined;
    return url === undefined ? undefined : this.connect(url);
  }

  async connect(url: string): Promise<BrokerConnection | undefined> {
    const known = this.connections.get(url);
    if (known?.isOpen) return known;
    const dial = this.dials.get(url) ?? this.dial(url).finally(() => this.dials.delete(url));
    this.dials.set(url, dial);
    return dial;
  }

  private async dial(url: string): Promise<BrokerConnection | undefined> {
    const { clock, network } = this.process;
    const { hostname: host, port } = new URL(url);
    const socket = await network.connect({ host, port: Number(port) }, CONNECT_TIMEOUT_MS).catch(() => {});
    if (!socket) return undefined;
    const fellSilent = (): void => this.world.coverage.count('keep-alive failed');
    const connection = new BrokerConnection(clock, socket, this.timeouts, fellSilent);
    this.connections.set(url, connection);
    return connection;
  }
}
