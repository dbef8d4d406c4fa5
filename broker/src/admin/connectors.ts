import { change } from '@varve/metadata';
import { hasCode, toError } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName, parseTopicName, quote, type TopicName } from '../catalog/names.ts';
import {
  bookmarkPath,
  CONNECTOR_NAME,
  CONNECTORS_PATH,
  type Connector,
  connectorPath,
  connectorRecord,
  letterTopicOf,
  MAX_CONNECTORS,
  sharesSubscription,
  subscriptionOf,
  taskPartitionsOf,
} from '../connectors/connector-records.ts';
import { type Definition, isSource, withoutSecrets } from '../connectors/definition.ts';
import { STARTING, type TaskStatus } from '../connectors/task.ts';
import { latestChildren, unlessCutOff } from '../metadata-outage.ts';
import { EARLIEST, LATEST } from '../subscriptions/position.ts';
import { type AdminContext, commitPlan, type RecordPlace, readLatest } from './admin-context.ts';
import { dropSubscription, existingPartitionsOf, onEach } from './partitions.ts';
import type { Topics } from './topics.ts';

/** A connector's place means nothing once one of these has changed. */
const FIXED_FIELDS = ['kind', 'topic', 'stream', 'prefix'];
const WORST_FIRST = ['failing', 'starting', 'running'] as const;

export interface ConnectorReport extends Omit<TaskStatus, 'state'> {
  readonly name: string;
  readonly definition: Definition;
  readonly state: TaskStatus['state'] | 'paused' | 'deleting';
  readonly deadLetterTopic: string;
  /** A sink's. */
  readonly subscription?: string | undefined;
}

/** Keeps the connectors' records. Each broker's `Supervisor` acts on them. */
export class Connectors {
  constructor(
    private readonly context: AdminContext,
    private readonly topics: Topics,
  ) {}

  async list(): Promise<ConnectorReport[]> {
    const reports = await onEach((await this.names()).sort(), (name) =>
      this.get(name).catch((error: unknown) => {
        if (hasCode(error, 'CONNECTOR_NOT_FOUND')) return [];
        throw error;
      }),
    );
    return reports.flat();
  }

  async get(name: string): Promise<ConnectorReport> {
    const { value: connector } = await readLatest(this.context, placeOf(name));
    const { definition, phase } = connector;
    return {
      name,
      definition: withoutSecrets(definition),
      ...(phase === 'active' ? await this.statusOf(connector) : { ...STARTING, state: phase }),
      deadLetterTopic: formatTopicName(letterTopicOf(connector)),
      subscription: isSource(definition) ? undefined : subscriptionOf(connector),
    };
  }

  /** The topic is made if it is missing. A source's is made with deduplication. */
  async create(name: string, given: Definition): Promise<void> {
    const { records, runtime } = this.context;
    const { path } = placeOf(name);
    const definition = normalised(given);
    const connector: Connector = {
      name,
      id: runtime.random.bytes(8).toString('hex'),
      definition,
      phase: 'active',
    };
    // This refuses a name that leaves no valid one for the dead-letter topic.
    letterTopicOf(connector);
    const names = await this.names();
    const taken = new BrokerError('ALREADY_EXISTS', `the connector ${name} exists already`);
    if (names.includes(name)) throw taken;
    if (names.length >= MAX_CONNECTORS)
      throw new BrokerError('NOT_ALLOWED', `a cluster has at most ${MAX_CONNECTORS} connectors`);
    await this.ensureTopic(parseTopicName(definition.topic), definition);
    await this.prepare(connector);
    const creation = [change.create(connectorRecord, path, connector)];
    if (await unlessCutOff(records.store, () => records.tryCommit(path, creation))) return;
    // Another has just taken the name, and the subscription would hold data back for nobody.
    const rival = await unlessCutOff(records.store, () => records.getLatest(connectorRecord, path));
    if (!sharesSubscription(connector, rival?.value)) await this.unsubscribe(connector);
    throw taken;
  }

  /** It goes on from where it was. @param revise is given the definition with its secrets */
  update(name: string, revise: (definition: Definition) => Definition): Promise<void> {
    return this.edit(name, (connector) => {
      const definition = normalised(revise(connector.definition));
      const fieldOf = (fields: object, field: string): unknown => (fields as Record<string, unknown>)[field];
      const changed = FIXED_FIELDS.find(
        (field) => fieldOf(definition, field) !== fieldOf(connector.definition, field),
      );
      if (changed)
        throw new BrokerError('NOT_ALLOWED', `a connector's ${changed} cannot change; make another`);
      return { ...connector, definition };
    });
  }

  setPaused(name: string, isPaused: boolean): Promise<void> {
    return this.edit(name, (connector) => ({ ...connector, phase: isPaused ? 'paused' : 'active' }));
  }

  /** Its record goes last, so that a deletion which is cut short shows, and can be repeated. */
  async delete(name: string): Promise<void> {
    const { context } = this;
    const place = placeOf(name);
    const connector = await commitPlan(context, place, ({ value, version }) => [
      change.put(connectorRecord, place.path, { ...value, phase: 'deleting' }, version),
    ]);
    await this.unsubscribe(connector);
    await commitPlan(context, place, async ({ value, version }) => {
      if (value.id !== connector.id) return [];
      const bookmarkVersion = await context.records.latestVersion(bookmarkPath(connector));
      const bookmark =
        bookmarkVersion === undefined ? [] : [change.delete(bookmarkPath(connector), bookmarkVersion)];
      return [change.delete(place.path, version), ...bookmark];
    });
  }

  private names(): Promise<string[]> {
    return latestChildren(this.context.records, CONNECTORS_PATH);
  }

  private async edit(name: string, edited: (connector: Connector) => Connector): Promise<void> {
    const place = placeOf(name);
    await commitPlan(this.context, place, ({ value, version }) => {
      if (value.phase === 'deleting')
        throw new BrokerError('NOT_ALLOWED', `the connector ${name} is being deleted`);
      const after = edited(value);
      return JSON.stringify(after) === JSON.stringify(value)
        ? []
        : [change.put(connectorRecord, place.path, after, version)];
    });
  }

  private async ensureTopic(topic: TopicName, definition: Definition): Promise<void> {
    if ((await existingPartitionsOf(this.context, topic)).length > 0) return;
    const compacted = definition.kind === 'redis-key-sink' ? ({ 'cleanup.policy': 'compact' } as const) : {};
    await this.topics.create(topic, 0, isSource(definition) ? { deduplication: true } : compacted);
  }

  /** Either order also gives the partition's bundle an owner, for good. */
  private async prepare(connector: Connector): Promise<void> {
    const { catalog, owners } = this.context;
    const { definition } = connector;
    const position = 'start' in definition && definition.start === 'latest' ? LATEST : EARLIEST;
    await onEach<TopicName, unknown>(await taskPartitionsOf(catalog, connector), (partition) =>
      isSource(definition)
        ? owners.order(partition, 'outline', {})
        : owners.order(partition, 'createSubscription', {
            subscription: subscriptionOf(connector),
            position,
          }),
    );
  }

  private async unsubscribe(connector: Connector): Promise<void> {
    const { definition } = connector;
    if (isSource(definition)) return;
    await dropSubscription(this.context, parseTopicName(definition.topic), subscriptionOf(connector));
  }

  private async statusOf(connector: Connector): Promise<TaskStatus> {
    const { catalog, owners } = this.context;
    try {
      const statuses = await onEach(await taskPartitionsOf(catalog, connector), (partition) =>
        owners.order(partition, 'connectorTask', { connectorId: connector.id }),
      );
      return {
        state: WORST_FIRST.find((worst) => statuses.some(({ state }) => state === worst)) ?? 'starting',
        failure: statuses.find(({ failure }) => failure)?.failure,
        moved: statuses.reduce((sum, { moved }) => sum + moved, 0),
        deadLettered: statuses.reduce((sum, { deadLettered }) => sum + deadLettered, 0),
      };
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      return { ...STARTING, state: 'failing', failure: toError(error).message };
    }
  }
}

function placeOf(name: string): RecordPlace<Connector> {
  if (!CONNECTOR_NAME.test(name)) {
    const rule = 'it has 1 to 100 letters, digits or any of _ . -, and begins with neither of the last two';
    throw new BrokerError('INVALID_NAME', `${quote(name)} is not a connector name: ${rule}`);
  }
  const missing = (): BrokerError => new BrokerError('CONNECTOR_NOT_FOUND', `there is no connector ${name}`);
  return { type: connectorRecord, path: connectorPath(name), missing };
}

function normalised(definition: Definition): Definition {
  const topic = parseTopicName(definition.topic);
  if (topic.nonPersistent || topic.partition !== undefined)
    throw new BrokerError('NOT_ALLOWED', 'a connector takes a whole persistent topic');
  return { ...definition, topic: formatTopicName(topic) };
}
