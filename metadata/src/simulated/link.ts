import type { SimulatedProcess, Simulation } from '@varve/runtime/simulated';
import { SessionStatus } from '../listeners.ts';
import { MetadataError, type SessionState } from '../store.ts';
import { Lane } from './lane.ts';
import type { Service } from './service.ts';

const CHECKS_PER_TIMEOUT = 4;

/** Its identity tells a call whether the connection that it left on is still there. */
interface Connection {
  readonly session: number;
}

/** One client's session and connection, as the servers know them and, a little later, as the client does. */
export class Link {
  readonly status: SessionStatus;
  private readonly toService: Lane;
  private readonly toClient: Lane;
  private session: number | undefined;
  private connection: Connection | undefined;
  private reachable = true;
  private closed = false;
  private silentChecks = 0;

  constructor(
    private readonly simulation: Simulation,
    private readonly process: SimulatedProcess,
    private readonly service: Service,
    private readonly sessionTimeoutMs: number,
    private readonly reconnected: () => void,
  ) {
    this.toService = new Lane(simulation.clock, simulation.random);
    this.toClient = new Lane(process.clock, simulation.random);
    if (service.available) this.connect();
    this.status = new SessionStatus(this.connection ? 'connected' : 'disconnected');
    this.scheduleCheck();
  }

  get connected(): boolean {
    return this.connection !== undefined;
  }

  /** Runs `serve` at the servers. Rejects with `lost()` if the connection breaks while the call is under way. */
  call<T>(serve: (session: number) => T, lost: () => MetadataError): Promise<T> {
    const { connection } = this;
    return new Promise((resolve, reject) => {
      const reply = (settle: () => void): void => {
        this.toClient.send(() => (this.connection === connection ? settle() : reject(lost())));
      };
      this.tellService(() => {
        if (!connection) return this.tellClient(() => reject(unavailable()));
        if (this.connection !== connection) return this.tellClient(() => reject(lost()));
        try {
          const result = serve(connection.session);
          reply(() => resolve(result));
        } catch (error) {
          reply(() => reject(error));
        }
      });
    });
  }

  tellClient(hear: () => void): void {
    this.toClient.send(hear);
  }

  setReachable(reachable: boolean): void {
    this.reachable = reachable;
    this.followAvailability();
  }

  followAvailability(): void {
    if (this.hasRoute) {
      this.tellClient(() => this.reconnect());
    } else if (this.connection) {
      this.connection = undefined;
      this.tellClient(() => this.report('disconnected'));
    }
  }

  expire(): void {
    if (this.session === undefined) return;
    this.endSession();
    this.tellClient(() => {
      this.report('expired');
      this.reconnect();
    });
  }

  /** Without a connection the servers are not told, and the session runs out by itself. */
  close(): Promise<void> {
    this.closed = true;
    this.status.close();
    return new Promise((resolve) => {
      this.tellService(() => {
        if (this.connected) this.endSession();
        this.tellClient(resolve);
      });
    });
  }

  private get hasRoute(): boolean {
    return this.service.available && this.reachable;
  }

  private tellService(hear: () => void): void {
    if (this.process.alive) this.toService.send(hear);
  }

  private report(state: SessionState): void {
    if (!this.closed) this.status.moveTo(state);
  }

  private connect(): void {
    this.session ??= this.service.openSession();
    this.connection = { session: this.session };
    this.silentChecks = 0;
  }

  private reconnect(): void {
    this.tellService(() => {
      if (this.closed || this.connection || !this.hasRoute) return;
      this.connect();
      this.tellClient(() => this.report('connected'));
      this.reconnected();
    });
  }

  private endSession(): void {
    const { session } = this;
    this.session = undefined;
    this.connection = undefined;
    if (session !== undefined) this.service.endSession(session);
  }

  /** Stands in for heartbeats: a session ends once its client has been unable to send any for a timeout. */
  private scheduleCheck(): void {
    this.simulation.clock.after(this.sessionTimeoutMs / CHECKS_PER_TIMEOUT, () => {
      const gone = this.closed || !this.process.alive;
      const silent = gone || this.process.paused || !this.connection;
      this.silentChecks = silent ? this.silentChecks + 1 : 0;
      if (this.silentChecks > CHECKS_PER_TIMEOUT) this.expire();
      if (!gone || this.session !== undefined) this.scheduleCheck();
    });
  }
}

export function unavailable(): MetadataError {
  return new MetadataError('METADATA_UNAVAILABLE', 'the simulated metadata service cannot be reached');
}
