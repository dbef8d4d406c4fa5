import type { Watch } from '@varve/metadata';
import { hasCode, Refresher, type Timer } from '@varve/runtime';
import { unlessGone } from '../admin/partitions.ts';
import { FollowedRecords, type Following } from '../catalog/followed-records.ts';
import type { TopicName } from '../catalog/names.ts';
import type { Ownership } from '../ownership/ownership.ts';
import {
  CONNECTORS_PATH,
  type Connector,
  connectorPath,
  connectorRecord,
  taskPartitionsOf,
} from './connector-records.ts';
import { STARTING, Task, type TaskStatus } from './task.ts';
import type { ConnectorContext, Tally } from './task-scene.ts';

const REVIEW_INTERVAL_MS = 500;

/** Runs the tasks of the partitions that this broker owns. With no connector it has no timer. */
export class Supervisor {
  readonly totals: Tally = { moved: 0, deadLettered: 0 };
  private readonly followed: FollowedRecords;
  /** By name. */
  private readonly connectors = new Map<string, Following<Connector>>();
  /** By `taskKey`. */
  private readonly tasks = new Map<string, Task>();
  private readonly reviews = new Refresher(() => this.review());
  private watch: Watch | undefined;
  private timer: Timer | undefined;
  private isListStale = true;

  constructor(
    private readonly context: ConnectorContext,
    private readonly ownership: Pick<Ownership, 'servedHere'>,
  ) {
    this.followed = new FollowedRecords(context.records, context.runtime.logger);
  }

  /** One for each task that is failing. */
  get failures(): { connector: string; reason: string }[] {
    return [...this.tasks.values()].flatMap(({ connector, status: { failure } }) =>
      failure === undefined ? [] : { connector: connector.name, reason: failure },
    );
  }

  statusOf(connectorId: string, partition: TopicName): TaskStatus {
    return this.tasks.get(taskKey(connectorId, partition))?.status ?? STARTING;
  }

  start(): void {
    this.watch = this.context.records.store.watch(CONNECTORS_PATH, () => {
      this.isListStale = true;
      this.wake();
    });
  }

  stop(): void {
    this.watch?.cancel();
    this.watch = undefined;
    this.timer?.cancel();
    for (const connector of this.connectors.values()) connector.cancel();
    for (const task of this.tasks.values()) task.stop();
    this.tasks.clear();
  }

  private wake(): void {
    const { clock, logger } = this.context.runtime;
    const reviewed = this.reviews.run().catch((err: unknown) => {
      if (this.watch && !hasCode(err, 'NOT_HERE')) logger.error({ err }, 'could not review the connectors');
    });
    void reviewed.then(() => {
      this.timer?.cancel();
      const hasWork = this.watch && (this.connectors.size > 0 || this.isListStale);
      this.timer = hasWork ? clock.after(REVIEW_INTERVAL_MS, () => this.wake()) : undefined;
    });
  }

  private async review(): Promise<void> {
    if (this.isListStale) await this.readList();
    const wanted = new Map<string, { connector: Connector; partition: TopicName }>();
    for (const { current: connector } of this.connectors.values()) {
      if (connector?.phase !== 'active') continue;
      for (const partition of (await unlessGone(this.partitionsHere(connector))) ?? [])
        wanted.set(taskKey(connector.id, partition), { connector, partition });
    }
    for (const [key, task] of this.tasks) {
      if (wanted.get(key)?.connector === task.connector) continue;
      task.stop();
      this.tasks.delete(key);
    }
    for (const [key, { connector, partition }] of this.watch ? wanted : [])
      if (!this.tasks.has(key))
        this.tasks.set(key, new Task(this.context, connector, partition, this.totals));
  }

  private async readList(): Promise<void> {
    this.isListStale = false;
    const names = await this.context.records.children(CONNECTORS_PATH).catch((error: unknown) => {
      this.isListStale = true;
      throw error;
    });
    for (const [name, connector] of this.connectors) {
      if (names.includes(name)) continue;
      connector.cancel();
      this.connectors.delete(name);
    }
    for (const name of this.watch ? names : []) {
      if (this.connectors.has(name)) continue;
      this.connectors.set(
        name,
        this.followed.follow(connectorRecord, connectorPath(name), () => this.wake()),
      );
    }
  }

  private async partitionsHere(connector: Connector): Promise<TopicName[]> {
    const { catalog, owners } = this.context;
    const here: TopicName[] = [];
    for (const partition of await taskPartitionsOf(catalog, connector))
      if (this.ownership.servedHere(await owners.bundleOf(partition))) here.push(partition);
    return here;
  }
}

function taskKey(connectorId: string, { partition }: TopicName): string {
  return `${connectorId}/${partition ?? 0}`;
}
