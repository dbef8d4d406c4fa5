import { decodeFrame, encodeCommand } from '@varve/protocol/pulsar';
import {
  type Address,
  type Connection,
  FRAME_PREFIX_BYTES,
  type Listener,
  looksLikeTls,
  type Runtime,
  type Timer,
  toError,
} from '@varve/runtime';
import { Lobby } from '../access/lobby.ts';
import type { Broker } from '../broker.ts';
import { quote } from '../catalog/names.ts';
import { MAX_CONNECTIONS } from '../client-listener.ts';
import { DIAL_TIMEOUT_MS, pass } from '../relaying.ts';
import { CONNECT_TIMEOUT_MS } from './handshake.ts';
import { MAX_CONNECT_FRAME_BYTES } from './wire.ts';

/**
 * Serves clients that can reach only this one address. Each names a broker in its CONNECT, as it would to Pulsar's
 * proxy, and from then on its bytes are passed to that broker and back.
 */
export async function servePulsarProxy(
  runtime: Runtime,
  address: Address,
  broker: Broker,
): Promise<Listener> {
  const relays = new Set<Relay>();
  const lobby = new Lobby<Relay>();
  const listener = await runtime.network.listen(address, (client) => {
    const relay: Relay = new Relay(runtime, broker, client, lobby, () => relays.delete(relay));
    relays.add(relay);
    if (relays.size > MAX_CONNECTIONS) relay.refuse(`the limit of ${MAX_CONNECTIONS} connections is reached`);
  });
  return {
    address: listener.address,
    close(): void {
      listener.close();
      for (const relay of relays) relay.end();
    },
  };
}

class Relay {
  /** What the client has sent before there is a broker to pass it to. */
  private early: Buffer = Buffer.alloc(0);
  private upstream: Connection | undefined;
  private readonly deadline: Timer;
  private ended = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly broker: Broker,
    private readonly client: Connection,
    private readonly lobby: Lobby<Relay>,
    closed: () => void,
  ) {
    lobby.enter(this, (reason) => this.refuse(reason));
    this.deadline = runtime.clock.after(CONNECT_TIMEOUT_MS, () => this.refuse('it sent no CONNECT'));
    client.start({
      data: (chunk) => (this.upstream ? pass(chunk, client, this.upstream) : this.gather(chunk)),
      drained: () => this.upstream?.resume(),
      closed: () => {
        this.end();
        closed();
      },
    });
  }

  refuse(reason: string): void {
    if (this.ended) return;
    this.runtime.logger.warn({ client: this.client.remote, reason }, 'the proxy closed a connection');
    this.end();
  }

  end(): void {
    this.ended = true;
    this.lobby.leave(this);
    this.deadline.cancel();
    this.client.end();
    this.upstream?.end();
  }

  private gather(chunk: Buffer): void {
    this.early = Buffer.concat([this.early, chunk]);
    if (this.early.length < FRAME_PREFIX_BYTES) return;
    const frameBytes = this.early.readUInt32BE(0);
    if (looksLikeTls(this.early)) {
      this.refuse('it speaks TLS, and this port does not');
    } else if (frameBytes > MAX_CONNECT_FRAME_BYTES) {
      this.refuse(`its first frame has ${frameBytes} bytes`);
    } else if (this.early.length >= FRAME_PREFIX_BYTES + frameBytes) {
      this.client.pause();
      this.dial(FRAME_PREFIX_BYTES + frameBytes).catch((error: unknown) =>
        this.refuse(toError(error).message),
      );
    }
  }

  private async dial(frameEnd: number): Promise<void> {
    const { command } = decodeFrame(this.early.subarray(FRAME_PREFIX_BYTES, frameEnd));
    if (command.type !== 'connect') throw new Error(`it began with ${command.type}, not with CONNECT`);
    const target = this.brokerNamed(command.proxyToBrokerUrl);
    const address = { host: target.hostname.replace(/^\[|\]$/g, ''), port: Number(target.port) };
    const upstream = await this.runtime.network.connect(address, DIAL_TIMEOUT_MS);
    this.upstream = upstream;
    upstream.start({
      data: (chunk) => pass(chunk, upstream, this.client),
      drained: () => this.client.resume(),
      closed: () => this.end(),
    });
    if (this.ended) return upstream.end();
    // The broker's own limits on strangers take over.
    this.deadline.cancel();
    this.lobby.leave(this);
    // The field's presence tells the broker that this client must keep coming through a proxy.
    upstream.write(encodeCommand({ ...command, proxyToBrokerUrl: target.host }));
    if (this.early.length > frameEnd) upstream.write(this.early.subarray(frameEnd));
    this.early = Buffer.alloc(0);
    this.client.resume();
  }

  /** Only a broker of this cluster is ever dialled. With no name, it is this one. */
  private brokerNamed(name: string | undefined): URL {
    const urls = this.broker.knownBrokers.map(({ pulsarUrl }) => new URL(pulsarUrl));
    const wanted = name?.replace(/^pulsar(\+ssl)?:\/\/|\/$/g, '').toLowerCase();
    const found = wanted ? urls.find(({ host }) => host.toLowerCase() === wanted) : urls[0];
    if (found) return found;
    throw new Error(`${quote(name ?? '')} is not a broker of this cluster`);
  }
}
