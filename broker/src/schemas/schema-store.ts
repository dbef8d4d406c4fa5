import { type Change, ConflictError, change, decodeName, type Records, versionAfter } from '@varve/metadata';
import { hasCode, MiB, SerialQueue } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { BrokerError } from '../broker-error.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import {
  allEntriesOf,
  FIRST_SCHEMA_ID,
  type History,
  type HistoryEntry,
  historiesPath,
  historyPath,
  historyRecord,
  ID_COUNTER_PATH,
  idCounterRecord,
  MAX_SCHEMA_ID,
  type Schema,
  schemaIdPath,
  schemaIdRecord,
  schemaPath,
  schemaRecord,
} from './schema-records.ts';

const REMEMBERED_BYTES = 16 * MiB;
const ENTRY_BYTES = 150;
const DELETIONS_PER_COMMIT = 100;
const READS_AT_ONCE = 32;

export interface StoredHistory extends History {
  /** Of its record. There is none before the first version. */
  readonly recordVersion: number | undefined;
}

/** Topics' schemas in the metadata store. What it has read stands in while that is away. */
export class SchemaStore {
  private readonly histories = new LRUCache<string, StoredHistory>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (history, path) => path.length + ENTRY_BYTES * (1 + allEntriesOf(history).length),
  });
  private readonly schemas = new LRUCache<string, Schema>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (schema, key) => key.length + ENTRY_BYTES + JSON.stringify(schema).length,
  });

  /** The whole cluster has one counter of ids, for which a broker need not race against itself. */
  private readonly numbering = new SerialQueue();

  constructor(private readonly records: Records) {}

  /** Never behind another broker's change, unless this one is cut off. */
  async history(name: TopicName): Promise<StoredHistory> {
    try {
      return await this.readHistory(name);
    } catch (error) {
      const remembered = this.histories.get(historyPath(name));
      if (remembered && hasCode(error, 'NOT_HERE')) return remembered;
      throw error;
    }
  }

  /** Nothing if it has been deleted since its history was read. */
  async schema(name: TopicName, entry: HistoryEntry): Promise<Schema | undefined> {
    const remembered = this.schemas.get(memoryKey(name, entry));
    if (remembered) return remembered;
    const stored = await this.promptly(() => this.records.get(schemaRecord, schemaPath(name, entry)));
    this.schemas.set(memoryKey(name, entry), stored?.value);
    return stored?.value;
  }

  /** The name of the history that has the id, if it is in this namespace. */
  async holderOf(namespace: NamespaceName, id: number): Promise<TopicName | undefined> {
    const stored = await this.promptly(() => this.records.find(schemaIdRecord, schemaIdPath(namespace, id)));
    return stored && { ...namespace, topic: stored.value.topic, partition: undefined };
  }

  /** What `summarise` makes of each of the namespace's histories, in no order. */
  survey<T>(namespace: NamespaceName, summarise: (key: string, history: History) => T[]): Promise<T[]> {
    const { records } = this;
    const limit = pLimit(READS_AT_ONCE);
    const root = historiesPath(namespace);
    const pathsIn = async (path: string): Promise<string[]> =>
      (await records.children(path)).map((child) => `${path}/${child}`);
    const read = async (path: string): Promise<T[]> => {
      const stored = await records.get(historyRecord, path);
      return stored ? summarise(decodeName(path.slice(path.lastIndexOf('/') + 1)), stored.value) : [];
    };
    return this.promptly(async () => {
      await records.sync();
      const paths = await limit.map(await pathsIn(root), pathsIn);
      return (await limit.map(paths.flat(), read)).flat();
    });
  }

  /** False if `history` or the guard is out of date. It may then have been added all the same (M2). */
  async append(
    name: TopicName,
    history: StoredHistory,
    { entry, schema }: { entry: HistoryEntry; schema: Schema },
    guard: Change,
  ): Promise<boolean> {
    const withEntry = (added: HistoryEntry): History => ({
      ...history,
      nextVersion: entry.version + 1,
      entries: [...history.entries, added],
    });
    const former = history.deleted?.find(({ fingerprint }) => fingerprint === entry.fingerprint);
    if (former)
      return this.replace(name, history, withEntry({ ...entry, id: former.id, uses: former.uses }), [guard]);

    const changes = [guard, change.create(schemaRecord, schemaPath(name, entry), schema)];
    const committed = name.nonPersistent
      ? await this.replace(name, history, withEntry(entry), changes)
      : await this.replaceWithId(name, history, (id) => withEntry({ ...entry, id }), changes);
    if (committed) this.schemas.set(memoryKey(name, entry), schema);
    return committed;
  }

  /** Like `replace`, where the next history takes the cluster's next id. */
  replaceWithId(
    name: TopicName,
    history: StoredHistory,
    nextWith: (id: number) => History,
    changes: readonly Change[],
  ): Promise<boolean> {
    return this.numbering.run(async () => {
      const counter = await this.promptly(() => this.records.getLatest(idCounterRecord, ID_COUNTER_PATH));
      const id = counter?.value.next ?? FIRST_SCHEMA_ID;
      if (id > MAX_SCHEMA_ID) throw new BrokerError('NOT_ALLOWED', 'the cluster has used up its schema ids');
      return this.replace(name, history, nextWith(id), [
        ...changes,
        change.put(idCounterRecord, ID_COUNTER_PATH, { next: id + 1 }, counter?.version),
        change.create(schemaIdRecord, schemaIdPath(name, id), { topic: name.topic }),
      ]);
    });
  }

  /**
   * Swaps the history, and deletes the schemas and ids that it no longer has. False as for `append`.
   * @param next nothing, to leave no record
   */
  async replace(
    name: TopicName,
    history: StoredHistory,
    next: History | undefined,
    changes: readonly Change[] = [],
  ): Promise<boolean> {
    const path = historyPath(name);
    const { recordVersion } = history;
    const before = allEntriesOf(history);
    const dropped = new Map(before.map((entry) => [entry.fingerprint, entry]));
    for (const { fingerprint } of next ? allEntriesOf(next) : []) dropped.delete(fingerprint);
    const value = next && historyRecord.schema.parse(next);
    const committed = await this.tryCommit([
      // A history that is erased and begun again counts its record's versions afresh.
      ...before.slice(-1).map((last) => change.check(schemaPath(name, last), 0)),
      value ? change.put(historyRecord, path, value, recordVersion) : change.delete(path, recordVersion ?? 0),
      ...changes,
      ...[...dropped.values()].flatMap((entry) => deletionsOf(name, entry)),
    ]);
    if (committed && value)
      this.histories.set(path, { ...value, recordVersion: versionAfter(recordVersion) });
    return committed;
  }

  /**
   * Deletes versions for good, oldest first, so that one cut short leaves the latest in force.
   * @param only the numbers of those to delete, if not all
   */
  async clear(
    name: TopicName,
    { keepNumbering, only }: { keepNumbering: boolean; only?: readonly number[] },
  ): Promise<void> {
    for (;;) {
      const history = await this.readHistory(name);
      const wanted = allEntriesOf(history).filter(({ version }) => only?.includes(version) ?? true);
      if (history.recordVersion === undefined || (wanted.length === 0 && keepNumbering)) return;
      const doomed = new Set(wanted.slice(0, DELETIONS_PER_COMMIT));
      const isSpared = (entry: HistoryEntry): boolean => !doomed.has(entry);
      const rest = {
        ...history,
        entries: history.entries.filter(isSpared),
        deleted: history.deleted?.filter(isSpared),
      };
      await this.replace(name, history, keepNumbering || allEntriesOf(rest).length > 0 ? rest : undefined);
    }
  }

  private async readHistory(name: TopicName): Promise<StoredHistory> {
    const stored = await this.promptly(() => this.records.getLatest(historyRecord, historyPath(name)));
    const history = { nextVersion: 0, entries: [], ...stored?.value, recordVersion: stored?.version };
    this.histories.set(historyPath(name), history);
    return history;
  }

  private async tryCommit(changes: readonly Change[]): Promise<boolean> {
    try {
      await this.promptly(() => this.records.commit(changes));
      return true;
    } catch (error) {
      if (error instanceof ConflictError) return false;
      throw error;
    }
  }

  private promptly<T>(work: () => Promise<T>): Promise<T> {
    return unlessCutOff(this.records.store, work);
  }
}

function deletionsOf(name: TopicName, entry: HistoryEntry): Change[] {
  const ids = entry.id === undefined ? [] : [schemaIdPath(name, entry.id)];
  return [schemaPath(name, entry), ...ids].map((path) => change.delete(path, 0));
}

/** A schema that is deleted and added again has its old path, but perhaps other properties. */
function memoryKey(name: TopicName, entry: HistoryEntry): string {
  return `${schemaPath(name, entry)} ${entry.version} ${entry.createdAt}`;
}
