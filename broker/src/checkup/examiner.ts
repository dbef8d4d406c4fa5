import { type Bookies, countBookies, hasNoBookies } from '@varve/bookie';
import { hasCode, type RpcHandlers, within } from '@varve/runtime';
import type { CredentialFault } from '../access/tokens.ts';
import type { AdminContext } from '../admin/admin-context.ts';
import { formatWholeTopic, parseTopicName, type TopicName } from '../catalog/names.ts';
import { isDiskless, quorumsOf } from '../catalog/topic-settings.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import type { Ownership } from '../ownership/ownership.ts';
import type { BrokerService } from '../peers/broker-service.ts';
import type { PartitionReading } from '../topics/readings.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import { type Activity, activityOf } from './activity.ts';
import { BlockedPartitions } from './blocked-partitions.ts';
import { Census } from './census.ts';
import { type Backlog, type Checkup, MAX_LISTED, type TopicCheckup } from './checkup.ts';
import type { ClusterOperator } from './cluster-operator.ts';
import { IdlePartitions } from './idle-partitions.ts';
import { checkTopic } from './topic-checkup.ts';

/** An answer is most wanted when storage is in trouble, so after this long it makes do with what it last read. */
const PATIENCE_MS = 2000;
const PARTITIONS_PER_TURN = 500;

export interface Examined {
  readonly id: string;
  readonly ready: boolean;
  readonly seats: { readonly refusals: Checkup['crowded'] };
  readonly connectors: { readonly failures: Checkup['connectorFailures'] } | undefined;
  /** Of the partitions that are loaded. */
  readings(): Iterable<PartitionReading>;
  tenantUsage(): Promise<Checkup['tenants']>;
}

/** All that a broker's metrics and its checkup are made from. */
export interface Survey
  extends Pick<Checkup, 'metadataConnected' | 'bookies' | 'quorums' | 'blocked' | 'tenants'> {
  /** Of the partitions that it owns, loaded or not. */
  readonly census: Census;
  readonly loadedPartitions: number;
}

/** Tells how a broker is, for its metrics and for `varve doctor`. It judges nothing, and is idle until asked. */
export class Examiner {
  // Set by whoever wires the process together.
  operator: ClusterOperator | undefined;
  certificateExpiresAt: () => number | undefined = () => undefined;
  credentialFaults: () => CredentialFault[] = () => [];

  private readonly idle: IdlePartitions;
  private readonly blocked = new BlockedPartitions();
  private tenants: Checkup['tenants'] = [];
  /** Shared by all who ask meanwhile, so that reads which hang do not pile up. */
  private reading: Promise<void> | undefined;

  constructor(
    private readonly context: AdminContext,
    private readonly ownership: Ownership,
    private readonly broker: Examined,
    private readonly readOnly: boolean,
  ) {
    this.idle = new IdlePartitions(context.runtime.clock);
  }

  /** What peers, and the doctor, call. */
  readonly handlers: Pick<RpcHandlers<BrokerService>, 'Activity' | 'Checkup' | 'CheckTopic'> = {
    Activity: async () => ({ activity: JSON.stringify(this.activity) }),
    Checkup: async () => ({ checkup: JSON.stringify(await this.checkup()) }),
    CheckTopic: async ({ topic }) => ({
      checkup: JSON.stringify(await this.checkTopic(parseTopicName(topic))),
    }),
  };

  /** As last heard of. */
  get bookies(): Bookies {
    return this.context.ledgers.bookies;
  }

  get activity(): Activity {
    return activityOf(this.broker.id, this.context.totals, this.ownership.tenures);
  }

  async survey(): Promise<Survey> {
    const { runtime, records } = this.context;
    this.reading ??= this.readWhatIsNotInMemory().finally(() => {
      this.reading = undefined;
    });
    await within(runtime.clock, PATIENCE_MS, this.reading);

    const census = new Census();
    const loadedPartitions = await this.count(census, this.broker.readings());
    await this.count(census, this.idle.readings(this.ownership.tenures));
    const { loaded, tenants } = this;
    return {
      census,
      loadedPartitions,
      metadataConnected: records.store.sessionState === 'connected',
      bookies: countBookies(this.bookies),
      quorums: this.quorumsInUse(loaded),
      blocked: this.blocked.among(loaded),
      tenants,
    };
  }

  async checkup(): Promise<Checkup> {
    const { census, metadataConnected, bookies, quorums, blocked, tenants } = await this.survey();
    const largestTopics = greatest(census.topics(), ({ storedBytes }) => storedBytes);
    return {
      brokerId: this.broker.id,
      ready: this.broker.ready,
      readOnly: this.readOnly,
      metadataConnected,
      bookies,
      quorums: quorums.slice(0, MAX_LISTED),
      largestTopics: largestTopics.map(({ topic, storedBytes }) => ({ topic, storedBytes })),
      backlogs: notable(census.backlogs()),
      blocked: blocked.slice(0, MAX_LISTED),
      bundleFailures: this.ownership.bundleFailures.slice(0, MAX_LISTED).map(({ name, reason }) => ({
        bundle: `${name.tenant}/${name.namespace}/${name.bundle}`,
        reason,
      })),
      tieringFailures: census.tieringFailures.slice(0, MAX_LISTED),
      compactionFailures: census.compactionFailures.slice(0, MAX_LISTED),
      connectorFailures: this.broker.connectors?.failures.slice(0, MAX_LISTED) ?? [],
      tenants: greatest(tenants, ({ storedBytes, capBytes }) => (storedBytes + 1) / (capBytes + 1)),
      deadPeers: this.ownership.departures.deaths(this.ownership.tenures),
      crowded: this.broker.seats.refusals,
      credentialFaults: this.credentialFaults(),
      certificateExpiresAt: this.certificateExpiresAt(),
    };
  }

  /** Only for a broker that is ready, and can own topics. */
  checkTopic(name: TopicName): Promise<TopicCheckup> {
    return checkTopic(this.context, name);
  }

  private get loaded(): ServedPartition[] {
    return this.ownership.tenures.flatMap(({ partitions }) => [...(partitions?.served() ?? [])]);
  }

  private async readWhatIsNotInMemory(): Promise<void> {
    const { records, runtime } = this.context;
    const readTenants = async (): Promise<void> => {
      if (this.broker.ready && !this.readOnly) this.tenants = await this.broker.tenantUsage();
    };
    const outcomes = await Promise.allSettled([
      this.blocked.refresh(this.loaded),
      unlessCutOff(records.store, () => this.idle.refresh(this.ownership.tenures)),
      unlessCutOff(records.store, readTenants),
    ]);
    for (const outcome of outcomes) {
      if (outcome.status === 'fulfilled' || hasCode(outcome.reason, 'NOT_HERE', 'METADATA_CLOSED')) continue;
      runtime.logger.warn({ err: outcome.reason }, 'could not take all the readings for a survey');
    }
  }

  /** Resolves to how many it added. It lets the event loop turn, since a broker can have very many. */
  private async count(census: Census, readings: Iterable<PartitionReading>): Promise<number> {
    let counted = 0;
    for (const reading of readings) {
      census.add(reading);
      if (++counted % PARTITIONS_PER_TURN > 0) continue;
      await new Promise<void>((resolve) => this.context.runtime.clock.defer(resolve));
    }
    return counted;
  }

  /** With no bookies and no diskless topic, it is likelier that the bookies have yet to be started. */
  private get doesWithoutBookies(): boolean {
    const { catalog, diskless } = this.context;
    if (!diskless) return false;
    if (isDiskless(catalog.clusterSettings.current)) return true;
    return hasNoBookies(this.bookies) && diskless.commits.state.openings.size > 0;
  }

  private quorumsInUse(loaded: readonly ServedPartition[]): Checkup['quorums'] {
    if (this.readOnly) return [];
    const ofCluster = quorumsOf(this.context.catalog.clusterSettings.current);
    const uses = new Map<string, Checkup['quorums'][number]>();
    if (!this.doesWithoutBookies) uses.set(Object.values(ofCluster).join(), { quorums: ofCluster });
    for (const { info, owned } of loaded) {
      const quorums = quorumsOf(info.settings);
      const key = Object.values(quorums).join();
      const needsBookies = owned !== undefined && !isDiskless(info.settings);
      if (needsBookies && !uses.has(key)) uses.set(key, { quorums, topic: formatWholeTopic(info.name) });
    }
    return [...uses.values()];
  }
}

function notable(backlogs: readonly Backlog[]): Backlog[] {
  const lists = [
    greatest(backlogs, ({ stuck, lag }) => (stuck ? lag : 0)),
    greatest(backlogs, ({ lag }) => lag),
    greatest(backlogs, ({ backlogBytes }) => backlogBytes),
  ];
  return [...new Set(lists.flat())];
}

/** Those that measure most, of those that measure anything. */
function greatest<T>(items: readonly T[], measure: (item: T) => number): T[] {
  const measurable = items.filter((item) => measure(item) > 0);
  return measurable.sort((a, b) => measure(b) - measure(a)).slice(0, MAX_LISTED);
}
