import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { LOOPBACK } from './free-port.ts';

/** Gives the bytes to pass on in place of a chunk. After `cut`, the connection ends behind those bytes. */
export type Tamperer = (chunk: Buffer, cut: () => void) => Buffer;

const passUnchanged: Tamperer = (chunk) => chunk;

/** A TCP proxy on loopback that fails on demand, as networks and servers do. */
export class FaultProxy {
  readonly host = LOOPBACK;
  readonly port: number;
  private readonly links = new Set<Link>();
  private mode: 'passing' | 'frozen' | 'refusing' = 'passing';
  private tamperer = passUnchanged;

  static async start(target: { readonly host: string; readonly port: number }): Promise<FaultProxy> {
    const server = createServer({ noDelay: true }).listen(0, LOOPBACK);
    await once(server, 'listening');
    return new FaultProxy(server, () => connect({ host: target.host, port: target.port, noDelay: true }));
  }

  private constructor(
    private readonly server: Server,
    private readonly dialTarget: () => Socket,
  ) {
    this.port = (server.address() as AddressInfo).port;
    server.on('connection', (client) => this.accept(client));
  }

  get openConnections(): number {
    return this.links.size;
  }

  /** Ends the open connections. New ones are not affected. */
  cut(): void {
    for (const link of this.links) link.cut();
  }

  /** Ends the open connections, and each new one at once, until `heal`. */
  refuse(): void {
    this.mode = 'refusing';
    this.cut();
  }

  /** Keeps accepting, but passes nothing either way, not even a close, until `heal`. */
  freeze(): void {
    this.mode = 'frozen';
    for (const link of this.links) link.freeze();
  }

  /** Puts all that the target sends through `tamperer`, until `heal`. */
  tamperWithReplies(tamperer: Tamperer): void {
    this.tamperer = tamperer;
  }

  heal(): void {
    this.mode = 'passing';
    this.tamperer = passUnchanged;
    for (const link of this.links) link.thaw();
  }

  async close(): Promise<void> {
    this.refuse();
    await once(this.server.close(), 'close');
  }

  private accept(client: Socket): void {
    if (this.mode === 'refusing') {
      client.destroy();
      return;
    }
    const tamper: Tamperer = (chunk, cut) => this.tamperer(chunk, cut);
    const link: Link = new Link(client, this.dialTarget(), tamper, () => this.links.delete(link));
    this.links.add(link);
    if (this.mode === 'frozen') link.freeze();
  }
}

/** One client's connection, and the one to the target that was made for it. */
class Link {
  private frozen = false;

  constructor(
    private readonly client: Socket,
    private readonly target: Socket,
    tamperWithReply: Tamperer,
    private readonly ended: () => void,
  ) {
    this.forward(client, target, passUnchanged);
    this.forward(target, client, tamperWithReply);
  }

  cut(): void {
    this.client.destroy();
    this.target.destroy();
    this.ended();
  }

  freeze(): void {
    this.frozen = true;
    this.client.pause();
    this.target.pause();
  }

  thaw(): void {
    this.frozen = false;
    this.client.resume();
    this.target.resume();
    this.passOnClose();
  }

  private forward(from: Socket, to: Socket, tamper: Tamperer): void {
    from.on('data', (chunk: Buffer) => {
      const bytes = tamper(chunk, () => from.destroy());
      if (to.writable && !to.write(bytes)) from.pause();
    });
    to.on('drain', () => {
      if (!this.frozen) from.resume();
    });
    // A close follows every error, and is all that the other side needs to learn.
    from.on('error', () => undefined);
    from.on('close', () => this.passOnClose());
  }

  private passOnClose(): void {
    if (this.client.destroyed && this.target.destroyed) {
      this.ended();
    } else if (!this.frozen) {
      if (this.client.destroyed) this.target.destroySoon();
      if (this.target.destroyed) this.client.destroySoon();
    }
  }
}
