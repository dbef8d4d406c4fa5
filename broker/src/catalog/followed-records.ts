import type { Records, RecordType, Watch } from '@varve/metadata';
import { hasCode, type Logger, Refresher } from '@varve/runtime';

export interface Following<T> extends Watch {
  /** Nothing if there is no such record. It means something once `refresh` has resolved. */
  readonly current: T | undefined;
  refresh(): Promise<void>;
}

interface Followed {
  current: unknown;
  readonly listeners: Set<() => void>;
  readonly reads: Refresher;
  readonly watch: Watch;
}

/** A class, since each loaded partition has several, and an object literal with a getter takes a kilobyte. */
class Follower<T> implements Following<T> {
  constructor(
    private readonly followed: Followed,
    readonly cancel: () => void,
  ) {}

  get current(): T | undefined {
    return this.followed.current as T | undefined;
  }

  refresh(): Promise<void> {
    return this.followed.reads.run();
  }
}

/** Keeps records current for those who depend on them, with one watch and one read for each however many do. */
export class FollowedRecords {
  private readonly byPath = new Map<string, Followed>();

  constructor(
    private readonly records: Records,
    private readonly logger: Logger,
  ) {}

  follow<T>(type: RecordType<T>, path: string, changed: () => void): Following<T> {
    const followed = this.byPath.get(path) ?? this.start(type, path);
    const listener = (): void => changed();
    followed.listeners.add(listener);
    return new Follower<T>(followed, () => {
      if (!followed.listeners.delete(listener) || followed.listeners.size > 0) return;
      followed.watch.cancel();
      this.byPath.delete(path);
    });
  }

  private start<T>(type: RecordType<T>, path: string): Followed {
    const reads = new Refresher(async () => {
      const value = (await this.records.get(type, path))?.value;
      if (JSON.stringify(value) === JSON.stringify(followed.current)) return;
      followed.current = value;
      for (const listener of followed.listeners) listener();
    });
    const watch = this.records.store.watch(path, () => {
      reads.run().catch((err: unknown) => {
        if (!hasCode(err, 'METADATA_CLOSED')) this.logger.error({ err, path }, 'could not read a record');
      });
    });
    const followed: Followed = { current: undefined, listeners: new Set(), reads, watch };
    this.byPath.set(path, followed);
    return followed;
  }
}
