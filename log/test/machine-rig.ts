import { BookieError, LedgerClient, localBookie } from '@varve/bookie';
import { Bookie } from '@varve/bookie/node';
import { change, Records, versionAfter } from '@varve/metadata';
import { openEmbeddedStore } from '@varve/metadata/embedded';
import { KiB, RetryingStore, sleep } from '@varve/runtime';
import { SimulatedBucket, Simulation } from '@varve/runtime/simulated';
import { z } from 'zod';
import { Bucket, BundleStorage, Compactor, LogCache, NO_COMPACTION } from '../src/index.ts';

const ONE_COPY = { ensemble: 1, write: 1, ack: 1 };
const BUNDLE_PATH = '/bundle';
const bundleRecord = { name: 'bundle', format: 1, schema: z.object({}) };
export const DAY_MS = 86_400_000;

export const KEEP_ALL = {
  quorums: ONE_COPY,
  segmentBytes: 2 ** 30,
  segmentMs: 365 * DAY_MS,
  retentionMs: Number.POSITIVE_INFINITY,
  retentionBytes: Number.POSITIVE_INFINITY,
  backlogMs: Number.POSITIVE_INFINITY,
  backlogBytes: Number.POSITIVE_INFINITY,
  deduplicates: false,
  compaction: NO_COMPACTION,
  tiered: false,
  localRetentionMs: Number.POSITIVE_INFINITY,
  localRetentionBytes: Number.POSITIVE_INFINITY,
};

/** One simulated machine with a bookie and an embedded store, and the owner of a bundle on it. */
export class MachineRig {
  /** Reads that reached the bookie. */
  bookieReads = 0;
  bookieReadBytes = 0;
  /** Entry ids that the bookie cannot read, in every ledger. */
  damagedIds = [];
  /** The partitions whose deadlines came while they were unloaded. */
  visits = [];
  settings = KEEP_ALL;
  cacheSizes = { tailBytes: 64 * KiB, historyBytes: 64 * KiB, windowBytes: 4 * KiB };
  stateRollBytes = undefined;
  /** With none, the process has no object store. */
  bucketTuning = undefined;
  compactorTuning = { tableBytes: 64 * KiB, blockBytes: KiB };

  constructor(sim) {
    this.sim = sim;
    this.machine = sim.machine('host');
    this.bucket = new SimulatedBucket(sim);
  }

  async boot() {
    const runtime = this.machine.start();
    this.store = await openEmbeddedStore(runtime, '/metadata');
    const records = new Records(runtime, this.store);
    const tuning = { journalFileBytes: 256 * KiB };
    const bookie = await Bookie.open(runtime, records, {
      dataDirectory: '/bookie',
      whenWiped: 'refuse',
      tuning,
    });
    const counted = {
      add: (request) => bookie.add(request),
      lastConfirmed: (request) => bookie.lastConfirmed(request),
      publishConfirmed: (request) => bookie.publishConfirmed(request),
      read: async (request) => {
        this.bookieReads++;
        const damagedId = Math.min(...this.damagedIds.filter((id) => id >= request.firstEntryId));
        if (damagedId === request.firstEntryId) throw new BookieError('DAMAGED', 'the entry is damaged');
        const reply = await bookie.read({
          ...request,
          lastEntryId: Math.min(request.lastEntryId, damagedId - 1),
        });
        for (const entry of reply.entries ?? []) this.bookieReadBytes += entry.length;
        return reply;
      },
      space: bookie.space,
      watchSpace: (changed) => bookie.watchSpace(changed),
    };
    const ledgers = new LedgerClient(runtime, records, localBookie(bookie.id, counted));
    this.objectStore = new RetryingStore(runtime, this.bucket.storeFor(runtime));
    const bucket = this.bucketTuning && new Bucket(runtime, records, this.objectStore, this.bucketTuning);
    bucket?.collector.start();
    this.context = {
      runtime,
      records,
      ledgers,
      bucket,
      sources: this.sourcesFor?.(runtime),
      compactor: new Compactor(undefined, this.compactorTuning),
    };
    await this.takeOver();
  }

  /** Becomes the bundle's next owner. The last one is not told. */
  async takeOver() {
    const { records } = this.context;
    const { version } = (await records.get(bundleRecord, BUNDLE_PATH)) ?? {};
    await records.commit([change.put(bundleRecord, BUNDLE_PATH, {}, version)]);
    const loaded = new Set();
    let visiting = Promise.resolve();
    const loadAs = (key) =>
      storage.load({ key, objectFolder: key, settings: this.settings, failed: () => {} });
    const storage = await BundleStorage.open(
      { ...this.context, cache: new LogCache(this.cacheSizes) },
      {
        path: BUNDLE_PATH,
        version: versionAfter(version),
        stateQuorums: ONE_COPY,
        stateRollBytes: this.stateRollBytes,
        failed: () => {},
        visit: async (key, purpose) => {
          if (loaded.has(key)) return;
          this.visits.push(key);
          // A partition has one instance at a time.
          const visit = visiting.then(async () => {
            const visited = await loadAs(key);
            if (purpose === 'errands') await visited.runErrands();
            await visited.unload();
          });
          visiting = visit.catch(() => {});
          await visit;
        },
      },
    );
    this.load = async (key = 'p') => {
      loaded.add(key);
      await visiting;
      return loadAs(key);
    };
    this.erase = (key = 'p') => storage.erase(key);
    this.storedBytes = () => storage.storedBytes();
    this.unload = async (partition) => {
      await partition.unload();
      loaded.delete(partition.key);
    };
  }

  async powerCycle() {
    this.machine.powerOff();
    await this.boot();
  }

  pass(ms) {
    return sleep(this.sim.clock, ms);
  }

  /** The record of every ledger whose label starts with `label`. */
  async ledgers(label = 'partition') {
    const ids = await this.store.children('/ledgers/0/0');
    const nodes = await Promise.all(ids.map((id) => this.store.get(`/ledgers/0/0/${id}`)));
    return nodes
      .flatMap((node) => (node ? [JSON.parse(node.value).data] : []))
      .filter((ledger) => ledger.label.startsWith(label));
  }
}

/** Runs a story on a booted rig. */
export function withRig(overrides, story) {
  const sim = new Simulation(1);
  const rig = Object.assign(new MachineRig(sim), overrides);
  return sim.run(
    async () => {
      await rig.boot();
      await story(rig);
    },
    { limitMs: 400 * DAY_MS },
  );
}

/** Resolves to the entry's first offset. */
export function append(log, text, { recordCount = 1, timestamp = 0, bytes = 0 } = {}) {
  const payload = Buffer.from(text.padEnd(bytes));
  return new Promise((appended, failed) =>
    log.append({ kind: 'records', format: 'pulsar', recordCount, timestamp, payload }, { appended, failed }),
  );
}

/** One at a time, so that each is a block. The text of each is its number. */
export async function appendEach(log, count, optionsOf = () => ({})) {
  for (let number = 0; number < count; number++) await append(log, String(number), optionsOf(number));
}

export async function textsFrom(log, offset) {
  const texts = [];
  for await (const { payload } of log.scan(offset)) texts.push(payload.toString().trim());
  return texts;
}

export function numbers(from, to) {
  return Array.from({ length: to - from }, (_, index) => String(from + index));
}
