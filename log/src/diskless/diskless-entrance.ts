import type { Int64 } from '@varve/protocol/pulsar';
import { GiB } from '@varve/runtime';
import type { Entrance } from '../entrance.ts';
import { checkEntry, type NewEntry } from '../entry.ts';
import { LogError } from '../log-error.ts';
import type { LogSettings } from '../log-settings.ts';
import type { Idempotence } from '../producers/idempotent-producers.ts';
import type { Sequences } from '../producers/producer-sequences.ts';
import type { AppendReceiver } from '../writing/appender.ts';
import { DEDUPLICATES, FROM_GUEST } from './commit-records.ts';
import type { Diskless } from './diskless.ts';
import { notDiskless, type Opening } from './opening.ts';

/** Past any of these, filing has fallen behind, and producers wait for it. */
const MAX_UNFILED = { bytes: 8 * GiB, slices: 20_000, ms: 10 * 60_000 };
const MAX_SLICES_IN_ALL = 500_000;
/** However short retention is, it has a partition filed no more often than this. */
const SHORTEST_RETENTION_MS = 5000;

/** The way into one opening, from the partition's owner or from any other broker. */
export class DisklessEntrance implements Entrance {
  // Only the commit log can tell a repeat, so all is admitted, and the verdict comes to the entry's receiver.
  readonly sequences: Sequences = { lastStored: (producer) => this.lastStored(producer), admit: () => true };
  readonly idempotence: Idempotence = {
    enable: async () => {},
    knows: (producerId) => this.knows(producerId),
    admit: () => undefined,
  };

  constructor(
    private readonly diskless: Diskless,
    private readonly openingId: number,
    private readonly settings: () => LogSettings,
    private readonly isGuest: boolean,
  ) {}

  /** Why an entry would not be stored now, if it would not. */
  get refusal(): LogError | undefined {
    const opening = this.diskless.opening(this.openingId);
    if (!opening) return notDiskless();
    return opening.closureTo(this.flags) ?? this.diskless.writer.refusal ?? this.pushBack(opening);
  }

  /** A refusal comes at once, ahead of the answers to earlier entries. */
  append(entry: NewEntry, receiver: AppendReceiver): void {
    checkEntry(entry);
    const opening = this.diskless.opening(this.openingId);
    const { refusal } = this;
    if (refusal || !opening) {
      receiver.failed(refusal ?? notDiskless());
      return;
    }
    this.diskless.writer.append(
      { opening, flags: this.flags, patienceMs: this.patienceOf(opening) },
      entry,
      receiver,
    );
  }

  private lastStored(producer: string): Int64 | undefined {
    return this.settings().deduplicates
      ? this.diskless.opening(this.openingId)?.pulsar.lastOf(producer)
      : undefined;
  }

  private knows(producerId: number): boolean {
    return (this.diskless.opening(this.openingId)?.kafka.of(producerId).length ?? 0) > 0;
  }

  private get flags(): number {
    return (this.isGuest ? FROM_GUEST : 0) | (this.settings().deduplicates ? DEDUPLICATES : 0);
  }

  /** The owner may not have the partition loaded, so the commit tells it when the settings want a segment. */
  private patienceOf({ bytes }: Opening): number {
    const { segmentBytes, segmentMs, retentionMs } = this.settings();
    if (bytes >= segmentBytes) return 0;
    return Math.min(this.diskless.tuning.filingMs, segmentMs, Math.max(retentionMs, SHORTEST_RETENTION_MS));
  }

  private pushBack(opening: Opening): LogError | undefined {
    const { bytes, slices } = opening;
    const isBehind =
      bytes >= MAX_UNFILED.bytes ||
      slices.length >= MAX_UNFILED.slices ||
      this.diskless.unfiledMsOf(opening) >= MAX_UNFILED.ms ||
      this.diskless.commits.state.sliceCount >= MAX_SLICES_IN_ALL;
    return isBehind
      ? new LogError('NOT_STORED', 'the rewrite of diskless writes into segments has fallen behind')
      : undefined;
  }
}
