import { Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { hasCode, invariant, KiB, type Rpc, sleep } from '@varve/runtime';
import { type SimulatedProcess, Simulation, simulatedRpc } from '@varve/runtime/simulated';
import { expect } from 'vitest';
import {
  type BookieStatus,
  bookieStatus,
  type ClusterBookie,
  type ClusterBookieOptions,
  type DecommissionOptions,
  decommissionBookie,
  type RepairTuning,
  startClusterBookie,
} from '../../src/control/index.ts';
import { BookieDirectory, LedgerClient, type LedgerWriter, loadLedger } from '../../src/index.ts';
import { writeSetOf } from '../../src/ledger/striping.ts';
import { deletionFolders } from '../../src/registry/deletion-records.ts';
import { scanLedgers } from '../../src/registry/ledger-scan.ts';
import { strayFolders } from '../../src/registry/stray-records.ts';

export const GRACE_MS = 20_000;
export const SESSION_MS = 2000;
export const ROLL_PATIENCE_MS = 5000;

const SMALL_DISKS = { journalFileBytes: 64 * KiB, writeCacheBytes: 64 * KiB, entryLogBytes: 64 * KiB };

interface Node {
  readonly process: SimulatedProcess;
  readonly records: Records;
  running?: ClusterBookie;
}

export function payloadOf(ledgerId: number, entryId: number, bytes = 100): Buffer {
  return Buffer.alloc(bytes, `<${ledgerId}:${entryId}>`);
}

export function quorumsOf(text: string) {
  const [ensemble = 0, write = 0, ack = 0] = text.split('/').map(Number);
  return { ensemble, write, ack };
}

/** Whole bookies on machines of their own names, and a client. */
export class Cluster {
  readonly metadata: SimulatedMetadata;
  readonly process: SimulatedProcess;
  readonly records: Records;
  readonly rpc: Rpc;
  readonly nodes = new Map<string, Node>();
  client!: LedgerClient;
  directory!: BookieDirectory;
  repair: Partial<RepairTuning> = {
    graceMs: GRACE_MS,
    rollPatienceMs: ROLL_PATIENCE_MS,
    retryMs: 200,
    requestTimeoutMs: 1000,
  };
  private readonly options = new Map<string, Partial<ClusterBookieOptions>>();

  constructor(readonly simulation: Simulation) {
    this.metadata = new SimulatedMetadata(simulation, { sessionTimeoutMs: SESSION_MS });
    this.process = simulation.machine('client').start();
    this.records = new Records(this.process, this.metadata.connect(this.process));
    this.rpc = simulatedRpc(this.process);
  }

  async connect(): Promise<void> {
    this.directory = await BookieDirectory.open(this.process, this.records, { requestTimeoutMs: 1000 });
    this.client = new LedgerClient(this.process, this.records, this.directory);
  }

  /** The options stay with the name. */
  async start(name: string, options = this.options.get(name) ?? {}): Promise<void> {
    this.options.set(name, options);
    const process = this.simulation.machine(name).start();
    const node: Node = { process, records: new Records(process, this.metadata.connect(process)) };
    this.nodes.set(name, node);
    node.running = await startClusterBookie(process, node.records, simulatedRpc(process), {
      name,
      dataDirectory: '/data',
      bookiePort: { host: name, port: 3181 },
      controlPort: { host: name, port: 3182 },
      tuning: SMALL_DISKS,
      repair: this.repair,
      ...options,
    });
    await this.directory.running({ fresh: true });
  }

  async startAll(...names: string[]): Promise<void> {
    for (const name of names) await this.start(name);
  }

  node(name: string): Node {
    const node = this.nodes.get(name);
    invariant(node, `${name} has been started`);
    return node;
  }

  bookie(name: string) {
    const { running } = this.node(name);
    invariant(running, `${name} is running`);
    return running.bookie;
  }

  get alive(): string[] {
    return [...this.nodes].filter(([, { process }]) => process.alive).map(([name]) => name);
  }

  async stop(name: string): Promise<void> {
    const { running, records, process } = this.node(name);
    await running?.close();
    await records.store.close();
    process.kill();
    await this.directory.running({ fresh: true });
  }

  kill(name: string): void {
    this.node(name).process.kill();
  }

  wipe(name: string): void {
    this.kill(name);
    this.simulation.machine(name).disk.wipe('/data');
  }

  async append(writer: LedgerWriter, count: number, bytes?: number): Promise<void> {
    const first = writer.lastConfirmed + 1;
    const payloads = Array.from({ length: count }, (_, i) => payloadOf(writer.ledgerId, first + i, bytes));
    await Promise.all(payloads.map((payload) => writer.append(payload)));
  }

  /** A closed ledger. */
  async write(count = 20, quorums = '3/3/2', bytes?: number): Promise<number> {
    const writer = await this.client.create({ quorums: quorumsOf(quorums) });
    await this.append(writer, count, bytes);
    await writer.close();
    return writer.ledgerId;
  }

  async writeMany(ledgers: number, quorums?: string): Promise<number[]> {
    const ledgerIds = [];
    while (ledgerIds.length < ledgers) ledgerIds.push(await this.write(20, quorums));
    await this.settle();
    return ledgerIds;
  }

  /** Checks each payload, and counts them. */
  async read(ledgerId: number): Promise<number> {
    let count = 0;
    for await (const { entryId, payload } of (await this.client.open(ledgerId)).entries()) {
      invariant(
        payload.equals(payloadOf(ledgerId, entryId, payload.length)),
        'an entry is as it was written',
      );
      count++;
    }
    return count;
  }

  async ledger(ledgerId: number) {
    return (await loadLedger(this.records, ledgerId)).value;
  }

  /** Every bookie that a fragment names, sorted. */
  async named(ledgerId: number): Promise<string[]> {
    const { fragments } = await this.ledger(ledgerId);
    return [...new Set(fragments.flatMap(({ ensemble }) => ensemble.map(({ name }) => name)))].sort();
  }

  held(name: string): Promise<number[]> {
    return this.bookie(name).ledgerIds(-1, 10_000);
  }

  /** How many stray and deletion records it has. */
  async recordsFor(name: string): Promise<number> {
    await this.records.sync();
    const folders = [...strayFolders(name), ...deletionFolders(name)];
    return (await Promise.all(folders.map((folder) => this.records.children(folder)))).flat().length;
  }

  status(): Promise<BookieStatus> {
    return bookieStatus(this.records, this.rpc, 500);
  }

  async holdups(): Promise<Record<string, number>> {
    const { holdups } = (await this.status()).repair;
    return Object.fromEntries(holdups.map(({ obstacle, ledgers }) => [obstacle, ledgers]));
  }

  decommission(name: string, options: DecommissionOptions = {}, process = this.process): Promise<void> {
    const records = new Records(process, this.metadata.connect(process));
    const surroundings = { runtime: process, records, rpc: simulatedRpc(process) };
    return decommissionBookie(surroundings, name, { pollMs: 200, ...options });
  }

  wait(delayMs: number): Promise<void> {
    return sleep(this.simulation.clock, delayMs);
  }

  async until(goal: string, isMet: () => Promise<boolean>, limitMs = 120_000, stepMs = 200): Promise<void> {
    const deadlineMs = this.simulation.clock.monotonic() + limitMs;
    while (!(await isMet())) {
      if (this.simulation.clock.monotonic() > deadlineMs) {
        throw new Error(`${goal} did not come: ${JSON.stringify((await this.status()).repair)}`);
      }
      await this.wait(stepMs);
    }
  }

  settle(limitMs?: number): Promise<void> {
    return this.until('the end of repair', async () => (await this.status()).repair.idle, limitMs);
  }

  /** Each closed ledger's entries that a bookie of their write set cannot read. */
  async missingCopies(): Promise<string[]> {
    const missing = [];
    for await (const page of scanLedgers(this.records)) {
      for (const { ledgerId, ledger } of page) {
        if (ledger?.state !== 'closed') continue;
        for (let entryId = 0; entryId <= ledger.end.lastEntryId; entryId++) {
          for (const id of writeSetOf(ledger, entryId)) {
            if (!(await this.hasCopy(id, ledgerId, entryId)))
              missing.push(`${ledgerId}:${entryId}@${id.name}`);
          }
        }
      }
    }
    return missing;
  }

  /** As soon as status says that repair is done, it must be. */
  async expectRepaired(): Promise<void> {
    await this.settle();
    expect(await this.missingCopies()).toEqual([]);
  }

  /** The running bookies come to hold no entry that a ledger does not account for. */
  async expectNoLeaks(): Promise<void> {
    const leaks = [];
    for (const name of this.alive) {
      await this.until(`the release of ${name}'s strays`, async () => (await this.recordsFor(name)) === 0);
      for (const ledgerId of await this.held(name)) {
        const named = await this.named(ledgerId).catch((): string[] => []);
        const spares = await this.ledger(ledgerId).then(
          ({ spares = [] }) => spares,
          (): string[] => [],
        );
        const { runs } = await this.bookie(name).holdings(ledgerId, 0, 1e6);
        if (runs.length > 0 && ![...named, ...spares].includes(name)) leaks.push(`${ledgerId}@${name}`);
      }
    }
    expect(leaks).toEqual([]);
  }

  private async hasCopy(id: { name: string; incarnation: number }, ledgerId: number, entryId: number) {
    if (!this.node(id.name).process.alive) return false;
    const range = { ledgerId, firstEntryId: entryId, lastEntryId: entryId, maxBytes: 0, fence: false };
    try {
      return (await this.bookie(id.name).read({ ...range, incarnation: id.incarnation })).kind === 'found';
    } catch (error) {
      if (hasCode(error, 'DAMAGED', 'WRONG_INCARNATION', 'COLLECTED')) return false;
      throw error;
    }
  }
}

export function story(tell: (cluster: Cluster) => Promise<void>, seed = 1): Promise<void> {
  const simulation = new Simulation(seed);
  return simulation.run(async () => {
    const cluster = new Cluster(simulation);
    await cluster.connect();
    await tell(cluster);
  });
}
