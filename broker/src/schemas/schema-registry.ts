import type { TopicSchema } from '@varve/log';
import type { Records } from '@varve/metadata';
import type { LabelledSchema, ParsedSchema } from '@varve/protocol/schema';
import { type Clock, hasCode } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { TopicName } from '../catalog/names.ts';
import type { TopicSettings } from '../catalog/topic-settings.ts';
import { SchemaParser } from './schema-parser.ts';
import { allEntriesOf, type History, type HistoryEntry, type Schema } from './schema-records.ts';
import {
  type Compatibility,
  concernedBy,
  RULE_FOR_CONSUMER,
  RULE_FOR_NEW_VERSION,
  type Rule,
} from './schema-rules.ts';
import { SchemaStore, type StoredHistory } from './schema-store.ts';
import { describeHolder, isTopicsOwn, subjectIn } from './subject-names.ts';

export const MAX_SCHEMA_VERSIONS = 1000;

export interface SchemaVersion extends Schema {
  readonly version: number;
  readonly createdAt: number;
}

interface Wording {
  /** What a refusal is to call the first version. */
  readonly countedFrom?: number;
}

interface UploadOptions extends Wording {
  /** The ids of the schemas that it refers to. */
  readonly uses?: number[] | undefined;
}

interface TestOptions extends Wording {
  /** Tests it as if this were the one version. */
  readonly only?: HistoryEntry | undefined;
}

/** Topics' schemas by version, and the rules for adding one. Any broker may use it on any topic at any time. */
export class SchemaRegistry {
  readonly store: SchemaStore;
  private readonly parser = new SchemaParser();

  constructor(
    records: Records,
    private readonly catalog: Pick<Catalog, 'settingsOf' | 'guardNamespace' | 'topic'>,
    private readonly clock: Clock,
  ) {
    this.store = new SchemaStore(records);
  }

  /** Resolves to the version that its messages are to carry. */
  async admitProducer(
    name: TopicName,
    schema: Schema | undefined,
    justRead?: TopicSettings,
  ): Promise<number | undefined> {
    const settings = justRead ?? (await this.catalog.settingsOf(name));
    if (!schema) {
      if (settings['schema.required']) await this.checkUntyped(name);
      return undefined;
    }
    return this.add(name, schema, async (parsed, history) => {
      if (!settings['schema.auto.update']) throw notUploaded(name);
      await this.checkNewVersion(name, parsed, history, await this.ruleIn(name, history, settings));
    });
  }

  /** Its schema becomes the first version of a topic that has none, unless `readOnly` is set. */
  async admitConsumer(name: TopicName, schema: Schema | undefined, { readOnly = false } = {}): Promise<void> {
    if (!schema) return;
    const settings = await this.catalog.settingsOf(name);
    const parsed = await this.parser.parse(schema);
    let history = await this.store.history(name);
    while (history.entries.length === 0) {
      if (readOnly) return;
      if (!settings['schema.auto.update']) throw notUploaded(name);
      if (await this.append(name, history, schema, parsed)) return;
      history = await this.store.history(name);
    }
    const consumer = { schema: parsed, label: "the consumer's schema" };
    try {
      await this.check(
        name,
        consumer,
        history,
        RULE_FOR_CONSUMER[await this.ruleIn(name, history, settings)],
      );
    } catch (error) {
      // Cut off from the versions to compare it with, it is enough that it is one of them.
      if (!hasCode(error, 'NOT_HERE') || !entryOf(parsed, history)) throw error;
    }
  }

  /**
   * Adds it on an operator's order, whatever `schema.auto.update` says. The topic need not exist.
   */
  async upload(name: TopicName, schema: Schema, { uses, countedFrom }: UploadOptions = {}): Promise<number> {
    const settings = await this.catalog.settingsOf(name);
    const allow = async (parsed: ParsedSchema, history: History): Promise<void> =>
      this.checkNewVersion(name, parsed, history, await this.ruleIn(name, history, settings), countedFrom);
    return this.add(name, schema, allow, uses);
  }

  async compatibilityOf(name: TopicName): Promise<Compatibility> {
    return this.ruleIn(name, await this.store.history(name), await this.catalog.settingsOf(name));
  }

  /** What `upload` would make of it. */
  async test(
    name: TopicName,
    schema: Schema,
    { only, countedFrom }: TestOptions = {},
  ): Promise<{ compatibility: Compatibility; refusal?: string }> {
    const compatibility = await this.compatibilityOf(name);
    const parsed = await this.parser.parse(schema);
    const stored = await this.store.history(name);
    const history = only ? { ...stored, entries: [only] } : stored;
    try {
      if (!entryOf(parsed, history))
        await this.checkNewVersion(name, parsed, history, compatibility, countedFrom);
      return { compatibility };
    } catch (error) {
      if (!(error instanceof BrokerError && error.code === 'INCOMPATIBLE_SCHEMA')) throw error;
      return { compatibility, refusal: error.message };
    }
  }

  /**
   * For a message that moves between topics: its version in `to`. Nothing if `from` lacks it.
   * @param checked holds it to the rules for a producer
   */
  async copy(
    from: TopicName,
    version: number,
    to: TopicName,
    { checked = false } = {},
  ): Promise<number | undefined> {
    const found = await this.find(from, version);
    if (!found) return undefined;
    const schema = { definition: found.definition, properties: found.properties };
    return checked ? this.admitProducer(to, schema) : this.add(to, schema, async () => {});
  }

  /** The latest, unless a version is given. */
  async get(name: TopicName, version?: number): Promise<SchemaVersion> {
    const found = await this.find(name, version);
    if (found) return found;
    const what = version === undefined ? 'schema' : `schema version ${version}`;
    throw new BrokerError('SCHEMA_NOT_FOUND', `${describeHolder(name)} has no ${what}`);
  }

  /** Oldest first. */
  async *versions(name: TopicName): AsyncGenerator<SchemaVersion> {
    for (const entry of (await this.store.history(name)).entries) {
      const found = await this.read(name, entry);
      if (found) yield found;
    }
  }

  /** All that a table needs in order to decode the topic's messages, oldest first. */
  async forTable(name: TopicName): Promise<TopicSchema[]> {
    const schemas: TopicSchema[] = [];
    for (const entry of allEntriesOf(await this.store.history(name))) {
      const schema = await this.store.schema(name, entry);
      if (schema)
        schemas.push({ version: entry.version, registryId: entry.id, definition: schema.definition });
    }
    return schemas;
  }

  async fingerprintOf(schema: Schema): Promise<string> {
    return (await this.parser.parse(schema)).fingerprint;
  }

  async versionOf(name: TopicName, schema: Schema): Promise<number | undefined> {
    return entryOf(await this.parser.parse(schema), await this.store.history(name))?.version;
  }

  /** Deletes every version, and resolves to the latest's number. Numbers go on from there. */
  async delete(name: TopicName): Promise<number | undefined> {
    const { entries } = await this.store.history(name);
    await this.store.clear(name, { keepNumbering: true });
    return entries.at(-1)?.version;
  }

  /** Leaves no trace, for a topic that has been deleted with all its messages. */
  async erase(name: TopicName): Promise<void> {
    await this.store.clear(name, { keepNumbering: false });
    if (name.nonPersistent) return;
    await this.store.clear(subjectIn(name, `${name.topic}-key`).holder, { keepNumbering: false });
  }

  /** A topic's own setting comes first, then what its history was given, and then what it inherits. */
  private async ruleIn(
    name: TopicName,
    { compatibility }: History,
    settings: TopicSettings,
  ): Promise<Compatibility> {
    if (compatibility === undefined) return settings['schema.compatibility'];
    try {
      const topic = isTopicsOwn(name) ? await this.catalog.topic(name) : undefined;
      return topic?.settings['schema.compatibility'] ?? compatibility;
    } catch (error) {
      if (hasCode(error, 'TOPIC_NOT_FOUND')) return compatibility;
      throw error;
    }
  }

  /** `allow` is asked only about a schema that is new to the topic, and again after each lost race. */
  private async add(
    name: TopicName,
    schema: Schema,
    allow: (parsed: ParsedSchema, history: History) => Promise<void>,
    uses?: number[],
  ): Promise<number> {
    const parsed = await this.parser.parse(schema);
    for (;;) {
      const history = await this.store.history(name);
      const known = entryOf(parsed, history);
      if (known) return known.version;
      if (allEntriesOf(history).length >= MAX_SCHEMA_VERSIONS) {
        const problem = `${describeHolder(name)} has ${MAX_SCHEMA_VERSIONS} schema versions`;
        throw new BrokerError('NOT_ALLOWED', `${problem}, which is the limit`);
      }
      await allow(parsed, history);
      if (await this.append(name, history, schema, parsed, uses)) return history.nextVersion;
    }
  }

  private async append(
    name: TopicName,
    history: StoredHistory,
    schema: Schema,
    { fingerprint }: ParsedSchema,
    uses?: number[],
  ): Promise<boolean> {
    const entry = { version: history.nextVersion, fingerprint, createdAt: this.clock.now(), uses };
    return this.store.append(name, history, { entry, schema }, await this.catalog.guardNamespace(name));
  }

  private async checkNewVersion(
    name: TopicName,
    schema: ParsedSchema,
    history: History,
    compatibility: Compatibility,
    countedFrom = 0,
  ): Promise<void> {
    if (compatibility !== 'always-incompatible') {
      await this.check(
        name,
        { schema, label: 'the new schema' },
        history,
        RULE_FOR_NEW_VERSION[compatibility],
        countedFrom,
      );
    } else if (history.entries.length > 0) {
      throw incompatible(
        `${describeHolder(name)} takes no new schema, as schema.compatibility is ${compatibility}`,
      );
    }
  }

  private async check(
    name: TopicName,
    candidate: LabelledSchema,
    history: History,
    rule: Rule,
    countedFrom = 0,
  ): Promise<void> {
    for (const entry of concernedBy(rule, history.entries)) {
      if (entry.fingerprint === candidate.schema.fingerprint) continue;
      const schema = await this.store.schema(name, entry);
      if (!schema) continue;
      const stored = {
        schema: await this.parser.parse(schema),
        label: `version ${entry.version + countedFrom}`,
      };
      if (rule.reads) await this.parser.checkReads(candidate, stored);
      if (rule.isRead) await this.parser.checkReads(stored, candidate);
    }
  }

  private async checkUntyped(name: TopicName): Promise<void> {
    const latest = await this.find(name, undefined);
    if (!latest || latest.definition.format === 'bytes') return;
    throw incompatible(`a producer on ${describeHolder(name)} needs a schema, as schema.required is set`);
  }

  private async find(name: TopicName, version: number | undefined): Promise<SchemaVersion | undefined> {
    const history = await this.store.history(name);
    const entry =
      version === undefined
        ? history.entries.at(-1)
        : allEntriesOf(history).find((each) => each.version === version);
    return entry && this.read(name, entry);
  }

  private async read(name: TopicName, entry: HistoryEntry): Promise<SchemaVersion | undefined> {
    const schema = await this.store.schema(name, entry);
    return schema && { ...schema, version: entry.version, createdAt: entry.createdAt };
  }
}

function entryOf({ fingerprint }: ParsedSchema, { entries }: History): HistoryEntry | undefined {
  return entries.find((entry) => entry.fingerprint === fingerprint);
}

function notUploaded(name: TopicName): BrokerError {
  return incompatible(
    `${describeHolder(name)} lacks this schema and schema.auto.update is off; upload it first`,
  );
}

function incompatible(problem: string): BrokerError {
  return new BrokerError('INCOMPATIBLE_SCHEMA', problem);
}
