import { appendFileSync, rmSync } from 'node:fs';
import { type Address, formatAddress } from '@varve/runtime';
import { type Exit, FaultProxy, LOOPBACK, lastingPort } from '@varve/testing';
import { type LaunchOptions, VarveProcess } from '../varve-process.ts';
import type { Security } from './security.ts';

const PORTS_OF = { broker: ['pulsar', 'kafka', 'http', 'grpc'], bookie: ['bookie', 'http', 'grpc'] } as const;
type PortName = (typeof PORTS_OF)[keyof typeof PORTS_OF][number];

/** A stack marks a bug, and no test loses every copy of an entry. */
const ALARMING_LINES = /^.*("stack":|entries with no copy left).*$/gm;

export interface NodeOptions extends LaunchOptions {
  /** By default its role and a number. A bookie's directory has the same name. */
  readonly name?: string;
  readonly zone?: string | undefined;
  readonly args?: readonly string[];
  readonly security?: Security | undefined;
  /** Puts a proxy in front of each of its ports, and between it and ZooKeeper. */
  readonly proxied?: boolean;
  /** Free ones are picked for the others. */
  readonly ports?: Partial<Record<PortName, number>>;
}

export interface NodePlace {
  readonly role: keyof typeof PORTS_OF;
  readonly name: string;
  readonly zooKeeper: readonly Address[];
  readonly root: string;
  readonly dataDirectory?: string;
  /** Gets all that it writes. */
  readonly logFile?: string;
}

/** One broker or bookie process. It keeps its addresses and its data across restarts. */
export class ClusterNode {
  /** By port: what others reach it through, if it is proxied. */
  readonly inbound = new Map<PortName, FaultProxy>();
  /** What it reaches ZooKeeper through, if it is proxied. */
  readonly toZooKeeper: FaultProxy[] = [];
  /** Each time that it ended unasked, or failed to stop cleanly. */
  readonly crashes: string[] = [];
  /** All that its runs have written. A process keeps only the end of its own. */
  logs = '';
  private readonly ports = new Map<PortName, number>();
  private current: VarveProcess | undefined;
  private killed: VarveProcess | undefined;
  private stopped: VarveProcess | undefined;

  private constructor(
    private readonly place: NodePlace,
    readonly options: NodeOptions,
  ) {}

  static async create(place: NodePlace, options: NodeOptions): Promise<ClusterNode> {
    const node = new ClusterNode(place, options);
    if (options.proxied) node.toZooKeeper.push(...(await Promise.all(place.zooKeeper.map(FaultProxy.start))));
    await node.changeAddress();
    return node;
  }

  get name(): string {
    return this.place.name;
  }

  get dataDirectory(): string {
    if (this.place.dataDirectory) return this.place.dataDirectory;
    throw new Error(`${this.name} stores nothing`);
  }

  get process(): VarveProcess {
    if (this.current) return this.current;
    throw new Error(`${this.name} has not been started`);
  }

  get running(): boolean {
    return this.current?.child.running ?? false;
  }

  /** What it has logged that no fault should cause. */
  get alarms(): string[] {
    return this.logs.match(ALARMING_LINES) ?? [];
  }

  get pulsarUrl(): string {
    return `${this.options.security ? 'pulsar+ssl' : 'pulsar'}://${this.addressOf('pulsar')}`;
  }

  get kafkaAddress(): string {
    return this.addressOf('kafka');
  }

  get httpUrl(): string {
    return `${this.options.security ? 'https' : 'http'}://${this.addressOf('http')}`;
  }

  get grpcAddress(): string {
    return this.addressOf('grpc');
  }

  get bookieAddress(): string {
    return this.addressOf('bookie');
  }

  /** Also after `kill` or `stop`. Resolves when it is ready. */
  async start(): Promise<void> {
    const { role, name, dataDirectory, zooKeeper, root } = this.place;
    const { zone, args = [], proxied, security } = this.options;
    const advertised = [...this.inbound].map(([port, proxy]) => `${port}=${proxy.port}`).join(',');
    const flags = [
      ['--metadata', metadataUrlOf(proxied ? this.toZooKeeper : zooKeeper, root)],
      dataDirectory ? ['--name', name, '--data-dir', dataDirectory] : [],
      zone ? ['--zone', zone] : [],
      ...[...this.ports].map(([port, number]) => [`--${port}-port`, String(number)]),
      proxied ? ['--advertise-ports', advertised] : [],
      security?.nodeArgs ?? [],
    ];
    const started = await VarveProcess.start([role, ...flags.flat(), ...args], this.options);
    this.current = started;
    this.watch(started);
  }

  /** `kill -9`. */
  async kill(): Promise<void> {
    if (this.running) this.killed = this.current;
    await this.current?.kill();
  }

  /** `SIGTERM`. */
  stop(): Promise<Exit> {
    if (this.running) this.stopped = this.current;
    return this.process.stop();
  }

  pause(): void {
    this.process.child.signal('SIGSTOP');
  }

  resume(): void {
    this.process.child.signal('SIGCONT');
  }

  /** For a bookie that is not running. */
  wipe(): void {
    rmSync(this.dataDirectory, { recursive: true, force: true });
  }

  /** Takes effect at its next start. */
  async changeAddress(): Promise<void> {
    for (const name of PORTS_OF[this.place.role]) {
      const port = this.options.ports?.[name] ?? (await lastingPort());
      this.ports.set(name, port);
      await this.inbound.get(name)?.close();
      if (this.options.proxied) this.inbound.set(name, await FaultProxy.start({ host: LOOPBACK, port }));
    }
  }

  async close(): Promise<void> {
    await this.kill();
    await Promise.all([...this.inbound.values(), ...this.toZooKeeper].map((proxy) => proxy.close()));
  }

  private watch(run: VarveProcess): void {
    const { logFile } = this.place;
    run.child.follow((text) => {
      this.logs += text;
      if (logFile) appendFileSync(logFile, text);
    });
    void run.child.exited.then(({ code, signal }) => {
      if (run === this.killed || (run === this.stopped && code === 0)) return;
      const lastLine = run.child.output.trimEnd().split('\n').at(-1);
      this.crashes.push(`${this.name} ended with ${signal ?? code}: ${lastLine}`);
    });
  }

  private addressOf(name: PortName): string {
    return `${LOOPBACK}:${this.inbound.get(name)?.port ?? this.ports.get(name)}`;
  }
}

export function metadataUrlOf(servers: readonly Address[], root: string): string {
  return `zk://${servers.map(formatAddress).join(',')}/${root}`;
}
