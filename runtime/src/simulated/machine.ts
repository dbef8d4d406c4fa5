import { ClockSkew } from './clock.ts';
import { ProcessDisk } from './disk/process-disk.ts';
import { SimulatedDisk } from './disk/simulated-disk.ts';
import { Lifetime } from './lifetime.ts';
import type { Fabric } from './network/fabric.ts';
import { ProcessNetwork } from './network/process-network.ts';
import { SimulatedProcess } from './process.ts';
import type { Scheduler } from './scheduler.ts';

export class SimulatedMachine {
  readonly disk: SimulatedDisk;
  readonly clock: ClockSkew;
  private readonly running = new Set<Lifetime>();
  private startedCount = 0;

  constructor(
    readonly host: string,
    private readonly scheduler: Scheduler,
    private readonly fabric: Fabric,
  ) {
    this.disk = new SimulatedDisk(scheduler.random);
    this.clock = new ClockSkew(scheduler);
  }

  /** Starts a process, and the machine first if it is off. */
  start(): SimulatedProcess {
    this.fabric.attach(this.host);
    const lifetime = new Lifetime(`${this.host}#${++this.startedCount}`, this.scheduler);
    this.running.add(lifetime);
    lifetime.atEnd(() => this.running.delete(lifetime));
    const disk = new ProcessDisk(this.disk, lifetime);
    const network = new ProcessNetwork(this.fabric, this.host, lifetime);
    return new SimulatedProcess(lifetime, disk, network, this.clock);
  }

  /** Ends its processes without a word to their peers, and leaves to chance all that was not synced. */
  powerOff(): void {
    this.fabric.detach(this.host);
    this.disk.losePower();
    for (const lifetime of [...this.running]) lifetime.end('power-cut');
  }
}
