import { type Address, formatAddress } from '../../address.ts';
import type { Connection, Listener, Network } from '../../network.ts';
import { systemError } from '../../system-error.ts';
import type { Lifetime } from '../lifetime.ts';
import type { Fabric } from './fabric.ts';
import { SimulatedConnection } from './simulated-connection.ts';

const FIRST_EPHEMERAL_PORT = 32_768;
const EPHEMERAL_PORT_COUNT = 28_000;
/** A machine has one interface, which all of these name. */
const OWN_NAMES = new Set(['localhost', '127.0.0.1', '::1', '0.0.0.0', '::']);

/** The network as one process uses it. */
export class ProcessNetwork implements Network {
  constructor(
    private readonly fabric: Fabric,
    private readonly host: string,
    private readonly lifetime: Lifetime,
  ) {}

  listen(address: Address, accept: (connection: Connection) => void): Promise<Listener> {
    return new Promise((resolve, reject) => {
      this.lifetime.after(0, () => {
        try {
          resolve(this.bind(address, accept));
        } catch (error) {
          reject(error);
        }
      });
    });
  }

  connect(address: Address, timeoutMs: number): Promise<Connection> {
    return new Promise((resolve, reject) => {
      if (!this.lifetime.alive) return;
      const local = { host: this.host, port: this.freePort() };
      const remote = this.resolveName(address);
      const client = new SimulatedConnection(this.fabric, this.lifetime, local, remote);
      const fail = (code: string) => {
        client.destroy();
        reject(systemError(code, `connect to ${formatAddress(address)}`));
      };
      const timeout = this.lifetime.after(timeoutMs, () => fail('ETIMEDOUT'));
      this.shakeHands(client, (accepted) => {
        timeout.cancel();
        if (accepted) resolve(client);
        else fail('ECONNREFUSED');
      });
    });
  }

  private shakeHands(client: SimulatedConnection, answered: (accepted: boolean) => void): void {
    const { local, remote } = client;
    this.fabric.send(local.host, remote.host, () => {
      if (client.isClosed) return;
      const admit = this.fabric.listeners.get(formatAddress(remote));
      admit?.(client);
      this.fabric.send(remote.host, local.host, () => {
        this.lifetime.after(0, () => answered(admit !== undefined));
      });
    });
  }

  private bind(address: Address, accept: (connection: Connection) => void): Listener {
    const local = this.resolveName({ host: address.host, port: address.port || this.freePort() });
    const key = formatAddress(local);
    if (local.host !== this.host) throw systemError('EADDRNOTAVAIL', `listen on ${key}`);
    if (this.fabric.listeners.has(key)) throw systemError('EADDRINUSE', `listen on ${key}`);

    let listening = true;
    // The kernel completes a handshake by itself, even for a process that is paused.
    this.fabric.listeners.set(key, (client) => {
      const server = new SimulatedConnection(this.fabric, this.lifetime, local, client.local);
      server.join(client);
      this.lifetime.after(0, () => (listening ? accept(server) : server.destroy()));
    });
    const close = () => {
      if (listening) this.fabric.listeners.delete(key);
      listening = false;
    };
    this.lifetime.atEnd(close);
    return { address: { host: address.host, port: local.port }, close };
  }

  private resolveName({ host, port }: Address): Address {
    return { host: OWN_NAMES.has(host) ? this.host : host, port };
  }

  private freePort(): number {
    for (;;) {
      const port = FIRST_EPHEMERAL_PORT + this.lifetime.scheduler.random.below(EPHEMERAL_PORT_COUNT);
      if (!this.fabric.listeners.has(formatAddress({ host: this.host, port }))) return port;
    }
  }
}
