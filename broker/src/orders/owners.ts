import { Backoff, hasCode, type RpcHandlers, sleep, toError } from '@varve/runtime';
import { z } from 'zod';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName, parseTopicName, type TopicName } from '../catalog/names.ts';
import { type BundleName, bundleOf } from '../ownership/bundle-records.ts';
import type { OwnedBundle } from '../ownership/owned-bundle.ts';
import type { Ownership } from '../ownership/ownership.ts';
import { Tenure } from '../ownership/tenure.ts';
import type { BrokerService, Verdict } from '../peers/broker-service.ts';
import { Peer } from '../peers/peer.ts';
import type { LoadedPartitions } from '../topics/loaded-partitions.ts';
import { carryOut, type OutcomeOf } from './carry-out.ts';
import type { DistantOwner, DistantOwners } from './distant-owners.ts';
import {
  carryOutGroupOrder,
  GROUP_ORDER_FORMS,
  type GroupOrderName,
  type GroupOrderOf,
  type GroupOutcomeOf,
} from './group-orders.ts';
import { ORDER_FORMS, type OrderName, type OrderOf, UNREPEATABLE_ORDERS } from './order-forms.ts';

/** Long enough to outlast a failover. */
const PATIENCE_MS = 15_000;
const orderName = z.keyof(z.object(ORDER_FORMS));
const groupOrderName = z.keyof(z.object(GROUP_ORDER_FORMS));

/** Gets work done by whichever broker owns a partition or a bundle, this one included. */
export class Owners {
  /** @param distant is how a broker that takes no part in ownership finds owners */
  constructor(
    private readonly context: BrokerContext,
    private readonly ownership: Ownership,
    private readonly distant: DistantOwners | undefined,
  ) {}

  /** What peers call. They are never passed on, so no two brokers can wait on each other. */
  readonly handlers: Pick<RpcHandlers<BrokerService>, 'Order' | 'GroupOrder' | 'Tidy'> = {
    Order: ({ topic, name: given, order }) =>
      verdictOf(() => {
        const name = orderName.parse(given);
        return this.carryOutHere(parseTopicName(topic), name, ORDER_FORMS[name].parse(JSON.parse(order)));
      }),
    GroupOrder: ({ bundle, name: given, order }) =>
      verdictOf(async () => {
        const name = groupOrderName.parse(given);
        const parsed = GROUP_ORDER_FORMS[name].parse(JSON.parse(order));
        return carryOutGroupOrder(servedBy(await this.heldHere(bundle)), name, parsed);
      }),
    Tidy: ({ bundle, release }) => verdictOf(async () => tidy(await this.heldHere(bundle), release)),
  };

  order<Name extends OrderName>(
    topic: TopicName,
    name: Name,
    order: OrderOf<Name>,
  ): Promise<OutcomeOf<Name>> {
    return this.persevere(!UNREPEATABLE_ORDERS.includes(name), async (): Promise<OutcomeOf<Name>> => {
      const owner = await this.ownerOf(await this.bundleOf(topic));
      if (owner instanceof Tenure) return this.carryOutHere(topic, name, order);
      const request = { topic: formatTopicName(topic), name, order: JSON.stringify(order) };
      return outcomeOf<OutcomeOf<Name>>(await owner.ask('Order', request));
    });
  }

  groupOrder<Name extends GroupOrderName>(
    bundle: BundleName,
    name: Name,
    order: GroupOrderOf<Name>,
  ): Promise<GroupOutcomeOf<Name>> {
    return this.persevere(true, async (): Promise<GroupOutcomeOf<Name>> => {
      const owner = await this.ownerOf(bundle);
      if (owner instanceof Tenure) return carryOutGroupOrder(servedBy(owner), name, order);
      const request = { bundle, name, order: JSON.stringify(order) };
      return outcomeOf<GroupOutcomeOf<Name>>(await owner.ask('GroupOrder', request));
    });
  }

  /**
   * Resolves when the bundle's chores are done.
   * @param release deletes the bundle's groups and closes it, which deletes the state log of one that stores nothing
   */
  tidy(bundle: BundleName, release: boolean): Promise<void> {
    return this.persevere(true, async () => {
      const owner = await this.ownership.locate(bundle);
      if (owner instanceof Peer) outcomeOf(await owner.ask('Tidy', { bundle, release }));
      else await tidy(owner, release);
    });
  }

  async bundleOf(name: TopicName): Promise<BundleName> {
    return bundleOf(name, (await this.context.catalog.namespace(name)).bundles);
  }

  /** Throws `NOT_HERE` unless this broker serves the topic's bundle. */
  async partitionsHere(name: TopicName): Promise<LoadedPartitions> {
    const { partitions } = await this.heldHere(await this.bundleOf(name), formatTopicName(name));
    if (partitions) return partitions;
    throw new BrokerError('NOT_HERE', `${formatTopicName(name)} is being unloaded`);
  }

  private ownerOf(bundle: BundleName): Promise<Tenure | DistantOwner> {
    return (this.distant ?? this.ownership).locate(bundle);
  }

  private async heldHere(bundle: BundleName, title = 'the bundle'): Promise<Tenure> {
    const owner = await this.ownership.locate(bundle);
    if (!(owner instanceof Peer)) return owner;
    throw new BrokerError('NOT_HERE', `${title} is served by ${owner.listing.pulsarUrl}`);
  }

  private async carryOutHere<Name extends OrderName>(
    topic: TopicName,
    name: Name,
    order: OrderOf<Name>,
  ): Promise<OutcomeOf<Name>> {
    const info = await this.context.catalog.partition(topic, { create: false, reserved: true });
    const lease = await (await this.partitionsHere(topic)).lease(info);
    try {
      // Other brokers write to a diskless partition too.
      await lease.partition.log.catchUp();
      return await carryOut(lease.partition, name, order);
    } finally {
      lease.release();
    }
  }

  private async persevere<T>(isRepeatable: boolean, attempt: () => Promise<T>): Promise<T> {
    const { clock, random } = this.context.runtime;
    const backoff = new Backoff(random, 20, 500);
    const deadlineMs = clock.monotonic() + PATIENCE_MS;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const refusal = asRefusal(error);
        const mayRetry = refusal.code === 'NOT_HERE' || (refusal.code === 'OUTCOME_UNKNOWN' && isRepeatable);
        const isCutOff = this.context.records.store.sessionState !== 'connected';
        if (!mayRetry || isCutOff || clock.monotonic() > deadlineMs) throw refusal;
      }
      await sleep(clock, backoff.nextDelayMs());
    }
  }
}

async function tidy(tenure: Tenure, release: boolean): Promise<void> {
  await tenure.catchUp();
  if (!release) return;
  await servedBy(tenure).groups.eraseAll();
  await tenure.handOver(undefined);
}

function servedBy({ served }: Tenure): OwnedBundle {
  if (served) return served;
  throw new BrokerError('NOT_HERE', 'the bundle is being unloaded');
}

/** Any other failure came from storage, in the middle of the work. */
function asRefusal(error: unknown): BrokerError {
  if (error instanceof BrokerError) return error;
  if (hasCode(error, 'INVARIANT') || error instanceof TypeError) throw error;
  const problem = `the topic's owner could not finish, and may have done part: ${toError(error).message}`;
  return new BrokerError('OUTCOME_UNKNOWN', problem, { cause: error });
}

async function verdictOf(work: () => Promise<unknown>): Promise<Verdict> {
  try {
    return { outcome: JSON.stringify(await work()) };
  } catch (error) {
    const { code, message } = asRefusal(error);
    return { refusal: { code, message } };
  }
}

function outcomeOf<T>({ outcome, refusal }: Verdict): T {
  if (refusal) throw new BrokerError(refusal.code, refusal.message);
  return (outcome === undefined ? undefined : JSON.parse(outcome)) as T;
}
