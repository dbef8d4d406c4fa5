import type { Versioned } from '@varve/metadata';
import { isObjectFault, listAll, type Workers } from '@varve/runtime';
import { doomedKeys } from '../objects/deletion-records.ts';
import { Draft } from './draft.ts';
import { Manifests, manifestKeyCache } from './iceberg/manifests.ts';
import { lostFilesOf } from './lost-files.ts';
import { MAX_KEYS_PER_ROUND, type News, readNews, readNotices } from './news.ts';
import { publish } from './publishing.ts';
import { type KeeperContext, KeptState } from './state-keeping.ts';
import type { TableLayout } from './table-file.ts';
import {
  layoutPath,
  layoutRecord,
  type Notice,
  pauseBetweenSnapshots,
  placeInTable,
  siblingKey,
} from './table-records.ts';
import { emptyState, TablePlace, type TableState } from './table-state.ts';

/** Another keeper that has been seen writing the same files for this long is taken for dead. If it is not, it loses its round. */
const PATIENCE_MS = 10_000;
const SOON_MS = 500;
const DELTA_VERSION = /_delta_log\/(\d{20})\./;
const PUBLISHED_ANEW = "a file of a table's metadata is lost, so the table is published anew";

/** A table as a round finds it. */
interface Standing {
  readonly kept: KeptState;
  readonly place: TablePlace;
  readonly layout: Versioned<TableLayout>;
  readonly isWhole: boolean;
}

/**
 * Brings a table up to its partitions' indexes. A round reads the state, then the notices, and then the indexes, and each
 * of its commits replaces that state. So no keeper publishes from an older view than another has acted on, which keeps
 * each record in the table once, and each file for as long as a snapshot has it (O7).
 */
export class Rounds {
  private readonly manifestKeys = manifestKeyCache();
  /** By topic: the first key that another keeper is writing, and when that was first seen. */
  private readonly rivals = new Map<number, { readonly key: string; readonly seenAtMs: number }>();

  constructor(
    private readonly context: KeeperContext,
    private readonly workers: Workers,
  ) {}

  /** Resolves to how soon the table needs another, if it does. */
  async take(topicId: number): Promise<number | undefined> {
    const { records, bucket } = this.context;
    const kept = await KeptState.read(this.context, topicId);
    if (this.isRivalWriting(topicId, kept.current)) return SOON_MS;
    await kept.giveUpWriting();
    const { byPath, hasMore } = await readNotices(records, topicId);
    const notices = [...byPath.values()];
    if (notices.length === 0) return undefined;
    const place = new TablePlace(bucket.store.url, await bucket.confirm(), topicId);
    if (notices.some(({ isErased }) => isErased)) {
      await kept.drop(place, byPath);
      return 0;
    }
    const waitMs = this.waitMsAfter(kept.current, notices);
    if (waitMs > 0) return waitMs;

    const isWhole = await this.isWhole(place, kept.current, topicId);
    if (isWhole) await kept.copyStaged();
    const news = await readNews(this.context, new Set(notices.map(({ partitionKey }) => partitionKey)));
    const layout = await records.get(layoutRecord, layoutPath(topicId));
    if (layout) await this.publish({ kept, place, layout, isWhole }, news, notices[0] as Notice);
    await kept.copyStaged();
    await kept.dismiss(
      new Map(
        [...byPath].filter(([, { partitionKey }]) => news.files.has(placeInTable(partitionKey).partition)),
      ),
    );
    return hasMore ? SOON_MS : undefined;
  }

  private isRivalWriting(topicId: number, state: TableState | undefined): boolean {
    const [key] = state?.writing ?? [];
    const nowMs = this.context.runtime.clock.monotonic();
    const known = this.rivals.get(topicId);
    const seenAtMs = known && known.key === key ? known.seenAtMs : nowMs;
    const isWriting = key !== undefined && nowMs < seenAtMs + PATIENCE_MS;
    if (isWriting) this.rivals.set(topicId, { key, seenAtMs });
    else this.rivals.delete(topicId);
    return isWriting;
  }

  /** A snapshot that is dated in the future holds nothing up. */
  private waitMsAfter(state: TableState | undefined, notices: readonly Notice[]): number {
    const pauseMs = Math.min(...notices.map(pauseBetweenSnapshots));
    const waitMs = (state?.snapshots.at(-1)?.at ?? 0) + pauseMs - this.context.runtime.clock.now();
    return waitMs <= pauseMs + SOON_MS ? waitMs : 0;
  }

  /** Whether there is a table, in this store, that lacks none of its metadata files. */
  private async isWhole(place: TablePlace, state: TableState | undefined, topicId: number): Promise<boolean> {
    if (state?.location !== place.location) return false;
    const [lost] = await lostFilesOf(this.context.bucket.store, place, state);
    if (lost) this.context.runtime.logger.error({ err: lost.error, topicId }, PUBLISHED_ANEW);
    return !lost;
  }

  /** A table that is not whole, or has a damaged manifest, is made anew from the indexes. */
  private async publish(
    { kept, place, layout, isWhole }: Standing,
    news: News,
    { partitionKey }: Notice,
  ): Promise<void> {
    const { runtime, bucket } = this.context;
    const manifests = new Manifests(bucket.store, place, this.manifestKeys);
    const publishOver = async (before: TableState, { files }: News): Promise<void> => {
      const { snapshotMs, delta } = news.settings ?? { snapshotMs: before.snapshotMs, delta: false };
      const draft = new Draft(
        runtime.random,
        place,
        manifests,
        layout.value,
        { snapshotMs, delta },
        Math.ceil(runtime.clock.now()),
      );
      const after = await publish(bucket.store, this.workers, draft, before, files);
      const partitionCount = Math.max(
        before.partitionCount,
        ...[...files.keys()].map((partition) => partition + 1),
      );
      await kept.publish(draft, before, { ...after, snapshotMs, partitionCount }, layout.version);
    };
    const { current } = kept;
    try {
      if (current && isWhole) return await publishOver(current, news);
    } catch (err) {
      if (!isObjectFault(err) || !manifests.hasFailed) throw err;
      runtime.logger.error({ err, partitionKey }, PUBLISHED_ANEW);
    }
    const siblings = Array.from({ length: current?.partitionCount ?? 0 }, (_, partition) =>
      siblingKey(partitionKey, partition),
    );
    const { files } = await readNews(this.context, new Set(siblings));
    await publishOver(await this.freshState(place, current), {
      ...news,
      files: new Map([...news.files, ...files]),
    });
  }

  /** What an earlier state left in the table's folder is let go of, and none of its Delta versions is used again. */
  private async freshState(place: TablePlace, former: TableState | undefined): Promise<TableState> {
    const { bucket, records } = this.context;
    const left: string[] = [];
    for (const prefix of [place.deltaPrefix, place.metadataPrefix])
      for await (const { key } of listAll(bucket.store, prefix)) left.push(key);
    const doomed = left.length > 0 ? await doomedKeys(records) : new Set();
    const version = left.reduce(
      (next, key) => Math.max(next, Number(DELTA_VERSION.exec(key)?.[1] ?? -1) + 1),
      former?.delta.nextVersion ?? 0,
    );
    const state = emptyState(place.location);
    const garbage = left.filter((key) => !doomed.has(key)).slice(0, MAX_KEYS_PER_ROUND);
    return { ...state, garbage, delta: { ...state.delta, firstVersion: version, nextVersion: version } };
  }
}
