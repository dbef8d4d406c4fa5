import type { Clock } from '../clock.ts';
import { invariant, toError, VarveError } from '../errors.ts';
import type { Random } from '../random.ts';
import { simulatedClock } from './clock.ts';
import { SimulatedMachine } from './machine.ts';
import { Fabric, type NetworkFaults } from './network/fabric.ts';
import { type Failure, Scheduler, WORLD } from './scheduler.ts';
import { SeededRandom } from './seeded-random.ts';

const DEFAULT_LIMIT_MS = 3_600_000;
/** The real event loop gets a turn this often, for its timeouts and its reports of unhandled rejections. */
const EVENTS_PER_TURN = 4096;
/** So many events with no time passing mean that something reschedules itself for ever. */
const MOST_EVENTS_PER_INSTANT = 1_000_000;

export interface RunOptions {
  /** The virtual time that this run may take. An hour unless given. */
  readonly limitMs?: number;
}

export class SimulationError extends VarveError<'SIMULATION_FAILED'> {}

/** Machines, their disks and a network, in one thread and in virtual time. The seed decides everything. */
export class Simulation {
  /** For the scenario's own choices. */
  readonly random: Random;
  /** Belongs to no process, so it never stops. */
  readonly clock: Clock;
  private readonly scheduler: Scheduler;
  private readonly fabric: Fabric;
  private readonly machines = new Map<string, SimulatedMachine>();
  private running = false;

  constructor(readonly seed: number) {
    const random = new SeededRandom(seed);
    this.random = random.fork();
    this.scheduler = new Scheduler(random);
    this.clock = simulatedClock(this.scheduler, WORLD);
    this.fabric = new Fabric(this.scheduler);
  }

  get network(): NetworkFaults {
    return this.fabric;
  }

  /** Covers the time and order of every event so far, and every byte sent or stored. */
  get traceDigest(): string {
    return this.scheduler.trace.digest;
  }

  /** Creates the machine on first use. */
  machine(host: string): SimulatedMachine {
    const machine = this.machines.get(host) ?? new SimulatedMachine(host, this.scheduler, this.fabric);
    this.machines.set(host, machine);
    return machine;
  }

  /**
   * Runs events until the scenario settles. The scenario must wait on nothing but the simulation. An error of
   * its own is passed on with the seed added to its message; any other failure is a `SimulationError`.
   */
  async run<T>(scenario: () => Promise<T>, { limitMs = DEFAULT_LIMIT_MS }: RunOptions = {}): Promise<T> {
    invariant(!this.running, 'a simulation runs one scenario at a time');
    this.running = true;
    const onUnhandled = (reason: unknown) =>
      this.scheduler.fail('a rejection went unhandled', toError(reason));
    process.on('unhandledRejection', onUnhandled);

    let settled = false;
    const markSettled = () => {
      settled = true;
    };
    const outcome = Promise.resolve().then(scenario);
    outcome.then(markSettled, markSettled);
    // Whatever called us, from here on this is a microtask, as `microtasksDrained` needs.
    await Promise.resolve();
    await this.runEvents(() => settled, limitMs);
    await realTurn();

    process.off('unhandledRejection', onUnhandled);
    this.running = false;
    if (this.scheduler.failure !== undefined) throw this.report(this.scheduler.failure);
    return outcome.catch((error: unknown) => Promise.reject(this.addSeed(toError(error))));
  }

  private async runEvents(finished: () => boolean, limitMs: number): Promise<void> {
    const { scheduler } = this;
    const deadlineMs = scheduler.nowMs + limitMs;
    let eventsThisInstant = 0;
    for (let count = 1; ; count++) {
      await (count % EVENTS_PER_TURN === 0 ? realTurn() : microtasksDrained());
      if (finished() || scheduler.failure !== undefined) return;

      const beforeMs = scheduler.nowMs;
      const result = scheduler.runNext(deadlineMs);
      eventsThisInstant = scheduler.nowMs === beforeMs ? eventsThisInstant + 1 : 0;
      if (result === 'ran' && eventsThisInstant < MOST_EVENTS_PER_INSTANT) continue;

      // An unhandled rejection is the likelier cause of a stall, so let it be reported first.
      await realTurn();
      if (result === 'idle') scheduler.fail('deadlock: the scenario waits, and no event is left');
      else if (result === 'past-deadline') scheduler.fail(`the virtual time limit of ${limitMs} ms passed`);
      else scheduler.fail('livelock: events keep coming, and no time passes');
      return;
    }
  }

  private get whereabouts(): string {
    return `seed ${this.seed}, at ${this.scheduler.nowMs.toFixed(3)} ms`;
  }

  private report({ what, cause }: Failure): SimulationError {
    const story = cause === undefined ? what : `${what}: ${cause.message}`;
    return new SimulationError('SIMULATION_FAILED', `${story} (${this.whereabouts})`, { cause });
  }

  /** Keeps the error itself, for its class, its code and an assertion's difference. */
  private addSeed(error: Error): Error {
    Reflect.set(error, 'message', `${error.message} (${this.whereabouts})`);
    return error;
  }
}

/** Called from a microtask, a tick comes only when no microtask is left, and costs no system call. */
function microtasksDrained(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}

function realTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
