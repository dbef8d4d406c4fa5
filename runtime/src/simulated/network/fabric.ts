import { type Scheduler, WORLD } from '../scheduler.ts';
import type { SimulatedConnection } from './simulated-connection.ts';

export interface NetworkFaults {
  /** Holds up all that one host sends to another, in that direction only, until `heal`. */
  partition(fromHost: string, toHost: string): void;
  /** Ends every partition. What was held up then arrives, as TCP would send it again. */
  heal(): void;
  /** Resets each connection to or from the host, at both ends, and loses the bytes on their way. */
  cutConnections(host: string): void;
}

/** The wires between hosts. */
export class Fabric implements NetworkFaults {
  /** The open ends. */
  readonly connections = new Set<SimulatedConnection>();
  /** By `host:port`: what each listener does with the far end of a new connection. */
  readonly listeners = new Map<string, (client: SimulatedConnection) => void>();
  private readonly partitions = new Map<string, Set<string>>();
  private readonly detachedHosts = new Set<string>();
  private readonly retransmissions: (() => void)[] = [];

  constructor(private readonly scheduler: Scheduler) {}

  partition(fromHost: string, toHost: string): void {
    this.partitions.set(fromHost, (this.partitions.get(fromHost) ?? new Set<string>()).add(toHost));
  }

  heal(): void {
    this.partitions.clear();
    this.retransmit();
  }

  cutConnections(host: string): void {
    for (const connection of [...this.connections]) {
      if (connection.local.host === host || connection.remote.host === host) connection.abort('ECONNRESET');
    }
  }

  attach(host: string): void {
    if (this.detachedHosts.delete(host)) this.retransmit();
  }

  detach(host: string): void {
    this.detachedHosts.add(host);
  }

  /** Calls back after a random delay, or later if the way is blocked. Packets may overtake each other. */
  send(fromHost: string, toHost: string, arrive: () => void): void {
    this.scheduler.schedule(WORLD, this.latencyMs(), () => {
      const blocked = this.detachedHosts.has(toHost) || this.partitions.get(fromHost)?.has(toHost);
      if (blocked) this.retransmissions.push(() => this.send(fromHost, toHost, arrive));
      else arrive();
    });
  }

  private retransmit(): void {
    for (const sendAgain of this.retransmissions.splice(0)) sendAgain();
  }

  private latencyMs(): number {
    const { random } = this.scheduler;
    return random.chance(1 / 100) ? random.between(1, 20) : random.between(0.05, 0.6);
  }
}
