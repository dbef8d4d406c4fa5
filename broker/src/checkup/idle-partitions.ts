import type { Clock } from '@varve/runtime';
import pLimit from 'p-limit';
import type { OwnedBundle } from '../ownership/owned-bundle.ts';
import type { Tenure } from '../ownership/tenure.ts';
import { IDLE_UNLOAD_MS } from '../topics/idle-pool.ts';
import { topicNameOf } from '../topics/partition-key.ts';
import { idleReadingOf, type PartitionReading } from '../topics/readings.ts';

const READS_PER_REFRESH = 2000;
const READS_AT_ONCE = 32;
/** A client keeps a partition loaded for this long unless very many are idle, so a younger reading is seldom behind. */
const FRESH_MS = IDLE_UNLOAD_MS;

interface Slot {
  reading?: PartitionReading | undefined;
  readAtMs: number;
}

interface Errand {
  readonly slot: Slot;
  read(): Promise<PartitionReading | undefined>;
}

/** Readings of the owned partitions that store records and are not loaded. It does nothing unless it is asked. */
export class IdlePartitions {
  /** By partition key. What is known of a bundle goes with it. */
  private readonly slots = new WeakMap<OwnedBundle, Map<string, Slot>>();

  constructor(private readonly clock: Clock) {}

  /** Reads those that have waited longest. With very many, it takes several calls to go round. */
  async refresh(tenures: readonly Tenure[]): Promise<void> {
    const nowMs = this.clock.monotonic();
    const due = tenures
      .flatMap((tenure) => this.errandsIn(tenure))
      .filter(({ slot }) => nowMs - slot.readAtMs >= FRESH_MS)
      .sort((a, b) => a.slot.readAtMs - b.slot.readAtMs);
    await pLimit(READS_AT_ONCE).map(due.slice(0, READS_PER_REFRESH), async ({ slot, read }) => {
      slot.readAtMs = nowMs;
      slot.reading = await read();
    });
  }

  *readings(tenures: readonly Tenure[]): Generator<PartitionReading> {
    for (const { served: bundle } of tenures) {
      for (const [key, { reading }] of (bundle && this.slots.get(bundle)) ?? []) {
        if (reading && !bundle?.partitions.has(key)) yield reading;
      }
    }
  }

  /** It also forgets the partitions that have been loaded or emptied. */
  private errandsIn({ name, served: bundle }: Tenure): Errand[] {
    if (!bundle) return [];
    const before = this.slots.get(bundle);
    const keys = bundle.storage.storedKeys().filter((key) => !bundle.partitions.has(key));
    const slots = new Map(
      keys.map((key) => [key, before?.get(key) ?? { readAtMs: Number.MIN_SAFE_INTEGER }]),
    );
    this.slots.set(bundle, slots);
    return [...slots].map(([key, slot]) => ({
      slot,
      async read(): Promise<PartitionReading | undefined> {
        const glance = await bundle.storage.glance(key);
        return glance && idleReadingOf(topicNameOf(name, key), glance);
      },
    }));
  }
}
