import { type Address, formatAddress } from '@varve/runtime';
import { ClientError } from '../errors.ts';
import { closed } from '../lifetime.ts';
import { Connection, type ConnectionSettings } from './connection.ts';
import type { ServiceUrl } from './service-url.ts';

/** One connection to each broker, made when it is first needed. */
export class Pool {
  private readonly connections = new Map<string, Connection>();
  /** The service host that last answered. */
  private preferred = 0;
  private isClosed = false;

  constructor(
    private readonly hosts: ServiceUrl['hosts'],
    private readonly settings: ConnectionSettings,
  ) {}

  async direct(address: Address, proxyTo?: Address): Promise<Connection> {
    if (this.isClosed) throw closed('client');
    const key = `${formatAddress(address)} ${proxyTo ? formatAddress(proxyTo) : ''}`;
    for (const [known, { failure }] of this.connections) if (failure) this.connections.delete(known);
    const connection = this.connections.get(key) ?? new Connection(address, proxyTo, this.settings);
    this.connections.set(key, connection);
    return connection.ready;
  }

  /** Tries each of the service URL's hosts once. */
  async throughService(proxyTo?: Address): Promise<Connection> {
    const { hosts, preferred } = this;
    const failures: ClientError[] = [];
    for (const host of [...hosts.slice(preferred), ...hosts.slice(0, preferred)]) {
      try {
        const connection = await this.direct(host, proxyTo);
        if (failures.length > 0) this.preferred = hosts.indexOf(host);
        return connection;
      } catch (error) {
        if (!(error instanceof ClientError && error.code === 'UNAVAILABLE')) throw error;
        failures.push(error);
      }
    }
    const problems = failures.map(({ message }) => message).join('; ');
    throw new ClientError('UNAVAILABLE', problems, { cause: failures[0]?.cause });
  }

  /** A host can take connections and yet be unable to answer, so a retry starts with the next. */
  preferNextHost(): void {
    this.preferred = (this.preferred + 1) % this.hosts.length;
  }

  close(): void {
    this.isClosed = true;
    for (const connection of this.connections.values()) connection.close(closed('client'));
  }
}
