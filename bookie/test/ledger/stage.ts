import { Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { invariant, KiB, sleep } from '@varve/runtime';
import { type SimulatedProcess, Simulation } from '@varve/runtime/simulated';
import {
  LedgerClient,
  LedgerError,
  type LedgerReader,
  type LedgerWriter,
  loadLedger,
  type OwnerCreateOptions,
  type Quorums,
} from '../../src/index.ts';
import { Bookie, type BookieTuning } from '../../src/node/index.ts';
import { ScriptedBookie } from './scripted-bookie.ts';
import { StagedDirectory } from './staged-directory.ts';

const SMALL_TUNING = { journalFileBytes: 64 * KiB, writeCacheBytes: 64 * KiB, entryLogBytes: 64 * KiB };
/** Long enough for any request that is not held to be answered, and too short for a retry or a mark. */
const MOMENT_MS = 60;

export interface StagedLedger {
  readonly writer: LedgerWriter;
  readonly ledgerId: number;
  /** In the ensemble's order. */
  readonly ensemble: ScriptedBookie[];
  readonly a: ScriptedBookie;
  readonly b: ScriptedBookie;
  readonly c: ScriptedBookie;
}

/** Real bookies, called directly through scripts, and a ledger client. */
export class Stage {
  readonly metadata: SimulatedMetadata;
  readonly bookies: ScriptedBookie[] = [];
  readonly process: SimulatedProcess;
  readonly records: Records;
  readonly directory: StagedDirectory;
  readonly client: LedgerClient;
  /** For the bookies that start from now on. */
  tuning: Partial<BookieTuning> = SMALL_TUNING;

  constructor(readonly simulation: Simulation) {
    this.metadata = new SimulatedMetadata(simulation);
    this.process = simulation.machine('client').start();
    this.records = new Records(this.process, this.metadata.connect(this.process));
    this.directory = new StagedDirectory(this.process.clock, this.bookies);
    this.client = new LedgerClient(this.process, this.records, this.directory);
  }

  async startBookies(count: number): Promise<void> {
    while (this.bookies.length < count) await this.startBookie();
  }

  async startBookie(zone?: string): Promise<ScriptedBookie> {
    const name = `bookie-${this.bookies.length}`;
    const bookie = new ScriptedBookie(name, await this.openBookie(name));
    this.bookies.push(bookie);
    this.directory.list(bookie, { zone });
    return bookie;
  }

  /** A client in another process, with its own way to the metadata store. */
  otherClient(): LedgerClient {
    const process = this.simulation.machine('other').start();
    return new LedgerClient(process, new Records(process, this.metadata.connect(process)), this.directory);
  }

  /** Each fragment's first entry, and its bookies. */
  async fragmentsOf(ledgerId: number): Promise<[number, ...string[]][]> {
    const { value } = await loadLedger(this.records, ledgerId);
    return value.fragments.map(({ firstEntryId, ensemble }) => [
      firstEntryId,
      ...ensemble.map(({ name }) => name),
    ]);
  }

  async cutPower(scripted: ScriptedBookie): Promise<void> {
    this.simulation.machine(scripted.name).powerOff();
    scripted.bookie = await this.openBookie(scripted.name);
  }

  /** Starts as many bookies as it needs. `a`, `b` and `c` are the write set of entry 0, where that has three. */
  async create(quorums = '3/3/2', options: OwnerCreateOptions = {}): Promise<StagedLedger> {
    await this.startBookies(quorumsOf(quorums).ensemble);
    const writer = await this.client.create({ quorums: quorumsOf(quorums), ...options });
    const { value: ledger } = await loadLedger(this.records, writer.ledgerId);
    const ensemble = ledger.fragments[0].ensemble.map(({ name }) => this.directory.service(name));
    const [a, b = a, c = b] = ensemble;
    invariant(a && b && c, 'an ensemble is never empty');
    return { writer, ledgerId: writer.ledgerId, ensemble, a, b, c };
  }

  async recover(ledgerId: number): Promise<string[]> {
    return textsOf(await this.client.recover(ledgerId));
  }

  /** Which entries the bookie itself holds, of those up to `lastEntryId`. */
  async heldBy({ bookie }: ScriptedBookie, ledgerId: number, lastEntryId: number): Promise<number[]> {
    const held: number[] = [];
    for (let id = 0; id <= lastEntryId; id++) {
      const range = { ledgerId, firstEntryId: id, lastEntryId: id, maxBytes: 0 };
      if ((await bookie.read({ ...range, incarnation: 1, fence: false })).kind === 'found') held.push(id);
    }
    return held;
  }

  wait(delayMs = MOMENT_MS): Promise<void> {
    return sleep(this.simulation.clock, delayMs);
  }

  private openBookie(name: string): Promise<Bookie> {
    const process = this.simulation.machine(name).start();
    const records = new Records(process, this.metadata.connect(process));
    return Bookie.open(process, records, {
      name,
      dataDirectory: '/data',
      whenWiped: 'refuse',
      tuning: this.tuning,
    });
  }
}

export function story(tell: (stage: Stage) => Promise<void>, seed = 1): Promise<void> {
  const simulation = new Simulation(seed);
  return simulation.run(() => tell(new Stage(simulation)));
}

export function quorumsOf(text: string): Quorums {
  const [ensemble = 0, write = 0, ack = 0] = text.split('/').map(Number);
  return { ensemble, write, ack };
}

export function appendAll(writer: LedgerWriter, texts: readonly string[]): Promise<number[]> {
  return Promise.all(texts.map((text) => writer.append(Buffer.from(text))));
}

export async function textsOf(reader: LedgerReader): Promise<string[]> {
  const texts: string[] = [];
  for await (const { payload } of reader.entries()) texts.push(payload.toString());
  return texts;
}

/** Lets a story look at a call that it is not waiting for. */
export function watch(call: Promise<unknown>): { readonly state: unknown } {
  const watched: { state: unknown } = { state: 'waiting' };
  call.then(
    (value) => {
      watched.state = value;
    },
    (error: unknown) => {
      watched.state = error instanceof LedgerError ? `${error.code}, ${error.outcome}` : error;
    },
  );
  return watched;
}
