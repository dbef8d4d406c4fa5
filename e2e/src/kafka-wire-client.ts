import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import {
  type ApiName,
  decodeResponse,
  encodeRequest,
  type OutgoingRequest,
  type ResponseOf,
} from '@varve/protocol/kafka';
import { type Deferred, deferred, FrameReader, MiB } from '@varve/runtime';

export interface KafkaCredentials {
  /** In PEM. With none, there is no TLS. */
  readonly authority?: string | undefined;
  /** With none, there is no SASL. */
  readonly token?: string | undefined;
  readonly user?: string;
  readonly clientId?: string;
}

/** A bare Kafka connection, for what no official client will do, and for load at next to no cost on its side. */
export class KafkaWireClient {
  readonly closed: Promise<void>;
  private readonly frames = new FrameReader(256 * MiB, undefined, 16 * MiB);
  private readonly awaited: Deferred<Buffer>[] = [];
  private lastId = 0;

  private constructor(
    readonly socket: Socket,
    private readonly clientId: string,
  ) {
    socket.on('data', (chunk: Buffer) => this.receive(chunk));
    // A reset is one of the ways in which a server closes.
    socket.on('error', () => {});
    this.closed = new Promise((resolve) => socket.on('close', () => resolve()));
    void this.closed.then(() => {
      for (const response of this.awaited) response.reject(closedError());
    });
  }

  /** @param address as `HOST:PORT` */
  static async connect(address: string, credentials: KafkaCredentials = {}): Promise<KafkaWireClient> {
    const { authority, token, user = 'token', clientId = 'wire-client' } = credentials;
    const { hostname: host, port } = new URL(`kafka://${address}`);
    let socket = connect({ host, port: Number(port), noDelay: true });
    await once(socket, 'connect');
    if (authority !== undefined) {
      socket = connectTls({ socket, host, ca: authority });
      await once(socket, 'secureConnect');
    }
    const client = new KafkaWireClient(socket, clientId);
    if (token !== undefined) await client.signIn(user, token);
    return client;
  }

  /** Rejects with the broker's reason if it refuses. */
  async signIn(user: string, token: string): Promise<ResponseOf<'saslAuthenticate'>> {
    await this.call('saslHandshake', 1, { mechanism: 'PLAIN' });
    const response = await this.call('saslAuthenticate', 2, {
      authBytes: Buffer.from(`\0${user}\0${token}`),
    });
    if (response.errorCode === 0) return response;
    throw new Error(`error ${response.errorCode}: ${response.errorMessage}`);
  }

  /** Calls can overlap. Rejects if the connection closes first. */
  async call<Name extends ApiName>(
    api: Name,
    version: number,
    body: OutgoingRequest<Name>,
  ): Promise<ResponseOf<Name>> {
    const correlationId = this.send(api, version, body);
    return decodeResponse({ api, version, correlationId }, await this.nextFrame());
  }

  /** For a request that gets no response. Returns its correlation id. */
  send<Name extends ApiName>(api: Name, version: number, body: OutgoingRequest<Name>): number {
    const correlationId = ++this.lastId;
    this.socket.cork();
    for (const piece of encodeRequest({ api, version, correlationId }, this.clientId, body))
      this.socket.write(piece);
    this.socket.uncork();
    return correlationId;
  }

  /** To be called before the frame can have arrived. */
  nextFrame(): Promise<Buffer> {
    if (this.socket.destroyed) return Promise.reject(closedError());
    const response = deferred<Buffer>();
    this.awaited.push(response);
    return response.promise;
  }

  close(): Promise<void> {
    this.socket.destroy();
    return this.closed;
  }

  private receive(chunk: Buffer): void {
    this.frames.push(chunk);
    for (let frame = this.frames.next(); frame; frame = this.frames.next())
      this.awaited.shift()?.resolve(frame);
  }
}

function closedError(): Error {
  return new Error('the connection closed with no response');
}
