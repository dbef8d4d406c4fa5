import { Backoff, hasCode, type Runtime, sleep } from '@varve/runtime';
import { decodeRecord, encodeRecord, type RecordType, stampOf } from './record-type.ts';
import { ConflictError, type MetadataStore, type Operation, type StoredNode } from './store.ts';

export interface Versioned<T> {
  readonly value: T;
  readonly version: number;
}

/**
 * One step of a commit. Every step is conditional, so a commit that is sent twice applies at most once,
 * unless its nodes return to their former state in between: a node that is made again starts at version 0.
 */
export type Change = (stamp: string) => Operation;

export const change = {
  create<T>(type: RecordType<T>, path: string, value: T): Change {
    return (stamp) => ({ kind: 'create', path, value: encodeRecord(type, value, stamp) });
  },
  createEphemeral<T>(type: RecordType<T>, path: string, value: T): Change {
    return (stamp) => ({ kind: 'create', path, value: encodeRecord(type, value, stamp), ephemeral: true });
  },
  /** Replaces the record that was read at `version`, or creates it if none was there. */
  put<T>(type: RecordType<T>, path: string, value: T, version: number | undefined): Change {
    if (version === undefined) return change.create(type, path, value);
    return (stamp) => ({ kind: 'set', path, value: encodeRecord(type, value, stamp), version });
  },
  delete(path: string, version: number): Change {
    return () => ({ kind: 'delete', path, version });
  },
  check(path: string, version: number): Change {
    return () => ({ kind: 'check', path, version });
  },
};

/** The version that a record has after `change.put` at `version`. */
export function versionAfter(version: number | undefined): number {
  return version === undefined ? 0 : version + 1;
}

/**
 * Typed, validated records over a store. Calls wait out an outage (M1) and settle a lost reply (M2); they
 * give up only when the store is closed.
 */
export class Records {
  constructor(
    private readonly runtime: Pick<Runtime, 'clock' | 'random'>,
    readonly store: MetadataStore,
    private readonly guards: readonly Change[] = [],
  ) {}

  /** The same records, where every commit also requires the node at `path` to be at `version`. */
  guardedBy(path: string, version: number): Records {
    return new Records(this.runtime, this.store, [...this.guards, change.check(path, version)]);
  }

  async get<T>(type: RecordType<T>, path: string): Promise<Versioned<T> | undefined> {
    const node = await this.node(path);
    return node && { value: decodeRecord(type, path, node.value), version: node.version };
  }

  /** The node as it is stored, whatever it holds. */
  node(path: string): Promise<StoredNode | undefined> {
    return this.persevere(() => this.store.get(path));
  }

  /** Like `get`, but never behind a commit that another client has finished. */
  async getLatest<T>(type: RecordType<T>, path: string): Promise<Versioned<T> | undefined> {
    await this.sync();
    return this.get(type, path);
  }

  /** The version that `getLatest` would give, of a node that need not hold a readable record. */
  async latestVersion(path: string): Promise<number | undefined> {
    await this.sync();
    const node = await this.node(path);
    return node?.version;
  }

  /** Like `get`, but it makes sure before saying that a record does not exist. */
  async find<T>(type: RecordType<T>, path: string): Promise<Versioned<T> | undefined> {
    return (await this.get(type, path)) ?? this.getLatest(type, path);
  }

  /** The record at `path`, created from `initial` if nobody has made it yet. */
  async getOrCreate<T>(
    type: RecordType<T>,
    path: string,
    initial: () => T | Promise<T>,
  ): Promise<Versioned<T>> {
    let found = await this.get(type, path);
    while (!found) {
      const value = await initial();
      if (await this.tryCommit(path, [change.create(type, path, value)])) return { value, version: 0 };
      found = await this.getLatest(type, path);
    }
    return found;
  }

  children(path: string): Promise<string[]> {
    return this.persevere(() => this.store.children(path));
  }

  sync(): Promise<void> {
    return this.persevere(() => this.store.sync());
  }

  /**
   * Rejects with `ConflictError` when the records are not as the changes expect. After a lost reply that
   * can also mean "applied, and already overwritten", so on a conflict always read again and decide afresh.
   */
  async commit(changes: readonly Change[]): Promise<void> {
    const stamp = this.runtime.random.bytes(9).toString('base64url');
    const operations = [...this.guards, ...changes].map((step) => step(stamp));
    let mayHaveApplied = false;
    await this.persevere(async () => {
      try {
        await this.store.commit(operations);
      } catch (error) {
        if (hasCode(error, 'METADATA_OUTCOME_UNKNOWN')) mayHaveApplied = true;
        const metItself =
          mayHaveApplied && error instanceof ConflictError && (await this.bears(operations, stamp));
        if (!metItself) throw error;
      }
    });
  }

  /** Like `commit`, but false when it loses a race for the record at `contested`. Other conflicts reject. */
  async tryCommit(contested: string, changes: readonly Change[]): Promise<boolean> {
    try {
      await this.commit(changes);
      return true;
    } catch (error) {
      if (error instanceof ConflictError && error.path === contested) return false;
      throw error;
    }
  }

  /** Whether any node that the operations write carries their stamp, which proves that all were applied. */
  private async bears(operations: readonly Operation[], stamp: string): Promise<boolean> {
    await this.store.sync();
    for (const operation of operations) {
      if (operation.kind !== 'create' && operation.kind !== 'set') continue;
      const node = await this.store.get(operation.path);
      if (node && stampOf(node.value) === stamp) return true;
    }
    return false;
  }

  private async persevere<T>(attempt: () => Promise<T>): Promise<T> {
    const backoff = new Backoff(this.runtime.random, 20, 1000);
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!hasCode(error, 'METADATA_UNAVAILABLE', 'METADATA_OUTCOME_UNKNOWN')) throw error;
      }
      await sleep(this.runtime.clock, backoff.nextDelayMs());
    }
  }
}
