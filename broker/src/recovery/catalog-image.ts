import { decodeName, type Image } from '@varve/metadata';
import {
  type NamespaceRecord,
  namespaceRecord,
  namespaceRecordPath,
  type TopicRecord,
  tenantRecord,
  tenantRecordPath,
  topicPath,
  topicRecord,
} from '../catalog/catalog-records.ts';
import { SETTINGS_PATH, settingsRecord } from '../catalog/cluster-settings.ts';
import type { TopicName } from '../catalog/names.ts';
import { settingsFrom } from '../catalog/partition-info.ts';
import type { TopicSettings } from '../catalog/topic-settings.ts';
import { bundleRecord } from '../ownership/bundle-records.ts';
import { choreRecord } from '../ownership/chore-records.ts';
import {
  allEntriesOf,
  FIRST_SCHEMA_ID,
  type HistoryEntry,
  historyPath,
  historyRecord,
  ID_COUNTER_PATH,
  idCounterRecord,
  schemaIdPath,
  schemaIdRecord,
  schemaPath,
  schemaRecord,
} from '../schemas/schema-records.ts';
import type { Background } from './background.ts';

const BROKERS = /^\/brokers\//;
const TOPICS = /^\/tenants\/[^/]+\/[^/]+\/topics\/\d+\/[^/]+$/;
const BUNDLES = /^\/tenants\/[^/]+\/[^/]+\/bundles\/\d+$/;
const CHORES = /^\/tenants\/[^/]+\/[^/]+\/chores\/\d+\/[^/]+$/;
const HISTORIES = /^\/tenants\/[^/]+\/[^/]+\/schemas\/histories\/\d+\/[^/]+$/;
const SCHEMAS = /^\/tenants\/[^/]+\/[^/]+\/schemas\/versions\/\d+\/[^/]+$/;
const SCHEMA_IDS = /^\/tenants\/[^/]+\/[^/]+\/schemas\/ids\/\d+\/\d+$/;
const NON_PERSISTENT = 'non-persistent/';
/** No broker has this id, so the first to look takes the bundle. */
const NO_OWNER = 'restore';

export interface ImagedTopic {
  readonly name: TopicName;
  readonly topic: TopicRecord;
  readonly namespace: NamespaceRecord;
  readonly settings: TopicSettings;
}

/** The brokers' part of a backup: the catalog, the schemas and the bundles. */
export class CatalogImage {
  /** Of the topics whose deletion was committed, and not yet carried out. */
  private readonly erasedIds = new Set<number>();

  constructor(private readonly image: Image) {
    for (const path of image.paths(BROKERS)) image.delete(path);
    for (const path of image.paths(CHORES)) {
      const chore = image.get(choreRecord, path);
      if (chore?.task === 'erase') this.erasedIds.add(chore.topicId);
    }
  }

  /** The persistent ones. */
  *topics(): Generator<ImagedTopic> {
    const { image } = this;
    const cluster = image.get(settingsRecord, SETTINGS_PATH);
    for (const path of image.paths(TOPICS)) {
      const name = nameIn(path);
      const topic = image.get(topicRecord, path);
      const namespace = image.get(namespaceRecord, namespaceRecordPath(name));
      if (!topic || !namespace) continue;
      const tenant = image.get(tenantRecord, tenantRecordPath(name.tenant))?.settings;
      const settings = settingsFrom({
        cluster,
        tenant,
        namespace: namespace.settings,
        topic: topic.settings,
      });
      yield { name, topic, namespace, settings };
    }
  }

  /**
   * Takes in records that are newer than the backup's, and than any taken in before. A retention that was
   * lengthened since must not be undone, for one. True if the topic is new.
   */
  adopt(background: Background): boolean {
    const { image } = this;
    const { topic, history, schemas } = background;
    const name = { ...background.name, partition: undefined };
    const knownId = image.get(topicRecord, topicPath(name))?.id ?? 0;
    if (knownId > topic.id || this.erasedIds.has(topic.id)) return false;
    image.put(tenantRecord, tenantRecordPath(name.tenant), background.tenant);
    image.put(namespaceRecord, namespaceRecordPath(name), background.namespace);
    image.put(topicRecord, topicPath(name), topic);
    image.put(historyRecord, historyPath(name), history ?? { nextVersion: 0, entries: [] });
    for (const entry of history?.entries ?? []) {
      const [, schema] = schemas.find(([fingerprint]) => fingerprint === entry.fingerprint) ?? [];
      if (schema) image.put(schemaRecord, schemaPath(name, entry), schema);
    }
    return knownId < topic.id;
  }

  /** Stored messages carry their schema's number, so none that may have been given out is given again. */
  advanceSchemas(margin: number): void {
    const { image } = this;
    const stored = new Set(image.paths(SCHEMAS));
    const orphans = new Set(stored);
    const names = [...image.paths(HISTORIES), ...image.paths(TOPICS)].map(nameIn);
    for (const [path, name] of new Map(names.map((each) => [historyPath(each), each]))) {
      const history = image.get(historyRecord, path) ?? { nextVersion: 0, entries: [] };
      // The backup read a history and its schemas at different times.
      const isWhole = (entry: HistoryEntry): boolean => stored.has(schemaPath(name, entry));
      for (const entry of allEntriesOf(history)) orphans.delete(schemaPath(name, entry));
      image.put(historyRecord, path, {
        ...history,
        nextVersion: history.nextVersion + margin,
        entries: history.entries.filter(isWhole),
        deleted: history.deleted?.filter(isWhole),
      });
    }
    for (const path of orphans) image.delete(path);
  }

  /** The same for the ids in Kafka's records. Their index is made afresh, from the histories as they now are. */
  advanceSchemaIds(margin: number): void {
    const { image } = this;
    for (const path of image.paths(SCHEMA_IDS)) image.delete(path);
    let next = image.get(idCounterRecord, ID_COUNTER_PATH)?.next ?? FIRST_SCHEMA_ID;
    for (const path of image.paths(HISTORIES)) {
      const name = nameIn(path);
      const history = image.get(historyRecord, path);
      for (const { id } of history ? allEntriesOf(history) : []) {
        if (id === undefined) continue;
        image.put(schemaIdRecord, schemaIdPath(name, id), { topic: name.topic });
        next = Math.max(next, id + 1);
      }
    }
    image.put(idCounterRecord, ID_COUNTER_PATH, { next: next + margin });
  }

  /** Returns the paths of all the bundles. @param found those that are known to have been used */
  advanceBundles(found: readonly string[], margin: number, firstEpoch: number): string[] {
    const paths = [...new Set([...this.image.paths(BUNDLES), ...found.filter((path) => BUNDLES.test(path))])];
    for (const path of paths) {
      const epoch = Math.max(firstEpoch, (this.image.get(bundleRecord, path)?.epoch ?? 0) + margin);
      this.image.put(bundleRecord, path, { owner: NO_OWNER, epoch });
    }
    return paths;
  }
}

/** Of the path of a topic, or of its history of schemas. */
function nameIn(path: string): TopicName {
  const [, , tenant = '', namespace = '', ...rest] = path.split('/').map(decodeName);
  const subject = rest.at(-1) ?? '';
  if (!subject.startsWith(NON_PERSISTENT)) return { tenant, namespace, topic: subject, partition: undefined };
  const topic = subject.slice(NON_PERSISTENT.length);
  return { tenant, namespace, topic, partition: undefined, nonPersistent: true };
}
