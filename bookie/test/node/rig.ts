import { change, Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { type Disk, invariant, type KeyValueStore, type Runtime, sleep } from '@varve/runtime';
import {
  type SimulatedDisk,
  type SimulatedMachine,
  type SimulatedProcess,
  Simulation,
} from '@varve/runtime/simulated';
import {
  BookieError,
  type BookieErrorCode,
  type ReadReply,
  type ReadRequest,
} from '../../src/bookie-service.ts';
import { headerOf } from '../../src/ledger-entry.ts';
import { Bookie, type BookieOptions, type BookieTuning, type ScrubTuning } from '../../src/node/index.ts';
import { type BookieListing, listingPath, listingRecord } from '../../src/registry/bookie-records.ts';
import { deletionPath, deletionRecord } from '../../src/registry/deletion-records.ts';
import { LedgerIds } from '../../src/registry/ledger-ids.ts';
import { entryOf, TINY } from './fixtures.ts';

export const NAME = 'b1';

/** One bookie on one simulated machine, with a metadata service, and the verbs that stories about it need. */
export class Rig {
  readonly metadata: SimulatedMetadata;
  readonly machine: SimulatedMachine;
  /** The rest of the cluster's view of the metadata. */
  readonly records: Records;
  /** Lets a story watch or upset the disk calls of the bookies that it starts from now on. */
  wrapDisk: (disk: Disk) => Disk = (disk) => disk;
  limits: Pick<BookieOptions, 'maxDiskBytes' | 'minFreeBytes'> = {};
  /** Each ledger that any of its bookies has reported as damaged, in order. */
  readonly reported: number[] = [];
  private latestProcess: SimulatedProcess | undefined;
  private latestBookie: Bookie | undefined;

  constructor(
    readonly simulation: Simulation,
    public tuning: Partial<BookieTuning & ScrubTuning>,
  ) {
    this.metadata = new SimulatedMetadata(simulation);
    this.machine = simulation.machine('bookie');
    const broker = simulation.machine('broker').start();
    this.records = new Records(broker, this.metadata.connect(broker));
  }

  get disk(): SimulatedDisk {
    return this.machine.disk;
  }

  get process(): SimulatedProcess {
    invariant(this.latestProcess, 'a bookie has been started');
    return this.latestProcess;
  }

  get bookie(): Bookie {
    invariant(this.latestBookie, 'a bookie has been opened');
    return this.latestBookie;
  }

  async start(options: Partial<BookieOptions> = {}, metadata = this.metadata): Promise<Bookie> {
    const process = this.machine.start();
    this.latestProcess = process;
    const runtime: Runtime = { ...process, disk: this.wrapDisk(process.disk) };
    this.latestBookie = await Bookie.open(runtime, new Records(process, metadata.connect(process)), {
      dataDirectory: '/data',
      journalDirectory: '/journal',
      name: NAME,
      whenWiped: 'rejoin',
      tuning: { ...TINY, ...this.tuning },
      damaged: (ledgerId) => this.reported.push(ledgerId),
      ...this.limits,
      ...options,
    });
    return this.latestBookie;
  }

  async stop(): Promise<void> {
    await this.bookie.close();
    this.process.kill();
  }

  async restartAfter(ending: 'stop' | 'kill' | 'power cut'): Promise<void> {
    if (ending === 'stop') await this.stop();
    else if (ending === 'kill') this.process.kill();
    else this.machine.powerOff();
    await this.start();
  }

  sleep(delayMs: number): Promise<void> {
    return sleep(this.simulation.clock, delayMs);
  }

  /** Long enough for any checkpoint, collection and compaction to finish. */
  settle(): Promise<void> {
    return this.sleep(5000);
  }

  newLedger(): Promise<number> {
    return new LedgerIds(this.records).next();
  }

  deleteLedger(ledgerId: number): Promise<void> {
    return this.records.commit([change.create(deletionRecord, deletionPath(NAME, ledgerId), { ledgerId })]);
  }

  add(
    ledgerId: number,
    entryId: number,
    { recovery = false, payloadBytes = 100, essential = false } = {},
  ): Promise<void> {
    const entry = entryOf(ledgerId, entryId, payloadBytes, essential);
    return this.bookie.add({ incarnation: this.bookie.id.incarnation, entry, recovery });
  }

  /** One journal group each. */
  async addInTurn(ledgerId: number, entryIds: readonly number[]): Promise<void> {
    for (const entryId of entryIds) await this.add(ledgerId, entryId);
  }

  read(ledgerId: number, firstEntryId: number, request: Partial<ReadRequest> = {}): Promise<ReadReply> {
    const { incarnation } = this.bookie.id;
    const defaults = { lastEntryId: firstEntryId, maxBytes: 1024 * 1024, fence: false };
    return this.bookie.read({ incarnation, ledgerId, firstEntryId, ...defaults, ...request });
  }

  async readIds(ledgerId: number, first: number, lastEntryId: number, maxBytes = 1e6): Promise<number[]> {
    const reply = await this.read(ledgerId, first, { lastEntryId, maxBytes });
    return reply.kind === 'found' ? reply.entries.map((entry) => headerOf(entry).entryId) : [];
  }

  /** What the bookie says of each entry. */
  verdicts(ledgerId: number, entryIds: readonly number[]): Promise<string[]> {
    return Promise.all(entryIds.map((id) => this.read(ledgerId, id).then(({ kind }) => kind, codeOf)));
  }

  lastConfirmed(ledgerId: number, fence = false): Promise<number> {
    return this.bookie.lastConfirmed({ incarnation: this.bookie.id.incarnation, ledgerId, fence });
  }

  fence(ledgerId: number): Promise<number> {
    return this.lastConfirmed(ledgerId, true);
  }

  publish(ledgerId: number, lastConfirmed: number): Promise<void> {
    return this.bookie.publishConfirmed({ incarnation: this.bookie.id.incarnation, ledgerId, lastConfirmed });
  }

  entryLogs(): { path: string; size: number }[] {
    return this.disk.files().filter(({ path }) => path.startsWith('/data/entries/'));
  }

  entryLogBytes(): number {
    return this.entryLogs().reduce((total, { size }) => total + size, 0);
  }

  /** The first place in the entry logs that holds the entry. */
  findInEntryLogs(entry: Buffer): { path: string; position: number } {
    for (const { path } of this.entryLogs()) {
      const position = this.disk.contents(path).indexOf(entry);
      if (position >= 0) return { path, position };
    }
    throw new Error('the entry is in no entry log');
  }

  /** Works on the disks from outside, as an operator or a fault would. */
  async tamper<T>(action: (disk: Disk) => Promise<T>): Promise<T> {
    const process = this.machine.start();
    const result = await action(process.disk);
    process.kill();
    return result;
  }

  overwrite(path: string, position: number, bytes: Buffer): Promise<void> {
    return this.tamper(async (disk) => {
      const file = await disk.open(path, { create: true, writeThrough: true });
      await file.write(bytes, position);
    });
  }

  /** Another program takes all that is free, in one instant. */
  hog(): void {
    const bytes = Buffer.alloc(this.disk.space('/').freeBytes);
    this.disk.namespace.makeDirectory('/hog');
    const file = this.disk.namespace.findOrCreate('/hog/file');
    file.persist([file.write(bytes, file.size)]);
    this.disk.namespace.syncDirectory('/hog');
  }

  removeHog(): void {
    this.disk.wipe('/hog');
  }

  async listing(): Promise<BookieListing | undefined> {
    return (await this.records.getLatest(listingRecord, listingPath(NAME)))?.value;
  }

  tamperWithIndex<T>(action: (store: KeyValueStore) => Promise<T>): Promise<T> {
    return this.tamper(async (disk) => action(await disk.openKeyValueStore('/data/index')));
  }
}

export function codeOf(error: unknown): BookieErrorCode {
  if (error instanceof BookieError) return error.code;
  throw error;
}

export function outcomeOf(request: Promise<unknown>): Promise<BookieErrorCode | 'ok'> {
  return request.then(() => 'ok', codeOf);
}

export interface StoryOptions {
  readonly tuning?: Partial<BookieTuning & ScrubTuning>;
  /** Repeats the story, for those that depend on timing or on what a power cut spares. */
  readonly seeds?: number;
}

/** A test body that tells the story on a new rig, whose bookie has not been started. */
export function story(tell: (rig: Rig) => Promise<void>, options: StoryOptions = {}): () => Promise<void> {
  return async () => {
    for (let seed = 1; seed <= (options.seeds ?? 1); seed++) {
      const simulation = new Simulation(seed);
      await simulation.run(() => tell(new Rig(simulation, options.tuning ?? {})));
    }
  };
}
