import { examineStateLog, type Hole, PartitionDamage, type StateDamage } from '@varve/log';
import { type Change, change } from '@varve/metadata';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import { despiteOwners, unlessCutOff } from '../metadata-outage.ts';
import { bundleOf, bundlePath, bundleRecord } from '../ownership/bundle-records.ts';
import { partitionKey } from '../topics/partition-key.ts';
import {
  formatRange,
  type Loss,
  listLosses,
  lossRecord,
  lostMessages,
  newLossPath,
  type Range,
  rangeOf,
} from './loss-records.ts';

/** They are kept in the partition's record until retention passes them. */
const MAX_GAPS = 2000;

export interface Unreadable {
  /** `silent` names the bookies that do not answer and may have it. With none, it is lost for good. */
  readonly ranges: readonly (Range & { readonly silent: readonly string[] })[];
  /** Set if the bundle's state log cannot be read, which keeps all of its topics from loading. */
  readonly subscriptions: { readonly silent: readonly string[] } | undefined;
  /** Where to go on looking, unless the end was reached. */
  readonly nextOffset: number | undefined;
}

export interface SkipRequest {
  /** Each just as `find` gives it, and all from one answer. */
  readonly ranges: readonly Range[];
  readonly subscriptions: boolean;
  /** Gives up even what a bookie that does not answer may have. */
  readonly force: boolean;
  readonly by: string;
  readonly reason: string;
}

interface Place {
  readonly topic: string;
  readonly key: string;
  readonly bundlePath: string;
}

/** Finds what cannot be read, and gives it up when told to. It needs no owner, as there may be none that can load. */
export class Losses {
  constructor(private readonly context: BrokerContext) {}

  list(): Promise<Loss[]> {
    const { records } = this.context;
    return unlessCutOff(records.store, () => listLosses(records));
  }

  /** It reads some of the partition from `fromOffset` on, and with the first of it the bundle's state log. */
  async find(name: TopicName, fromOffset: number): Promise<Unreadable> {
    const place = await this.placeOf(name);
    return despiteOwners(this.context.records.store, async () => {
      const state = fromOffset === 0 ? await examineStateLog(this.context, place.bundlePath) : undefined;
      const { holes, nextOffset } = await PartitionDamage.examine(this.context, place.key, fromOffset);
      const ranges = holes.map((hole) => ({ ...rangeOf(hole), silent: hole.silent }));
      return { ranges, subscriptions: state && { silent: state.silent }, nextOffset };
    });
  }

  /** One commit changes the partition, records the losses, and deposes the owner so that it loads both afresh. */
  async skip(name: TopicName, request: SkipRequest): Promise<Loss[]> {
    if (request.ranges.length === 0 && !request.subscriptions) throw refusal('name what is to be skipped');
    const place = await this.placeOf(name);
    const { records, runtime } = this.context;
    const { by, reason } = request;
    return despiteOwners(this.context.records.store, async () => {
      const state = request.subscriptions ? await this.chooseState(place, request) : undefined;
      const { holes, changes } = await this.chooseHoles(place, request);
      const signed = { cause: 'skip', at: Math.floor(runtime.clock.now()), by, reason } as const;
      const losses: Loss[] = holes.map((hole) => ({ ...lostMessages(place.topic, hole), ...signed }));
      if (state) losses.unshift({ kind: 'subscriptions', topic: place.topic, ...signed });
      await records.commit([
        ...losses.map((loss) => change.create(lossRecord, newLossPath(runtime.random), loss)),
        ...changes,
        ...((await state?.writeOff()) ?? []),
        ...(await this.deposal(place)),
      ]);
      runtime.logger.warn({ losses }, 'skipped what is lost');
      return losses;
    });
  }

  private async chooseState({ topic, bundlePath }: Place, { force }: SkipRequest): Promise<StateDamage> {
    const state = await examineStateLog(this.context, bundlePath);
    if (!state) throw refusal(`the subscriptions of ${topic} can be read`);
    if (!force) checkNobodySilent(`the subscriptions of ${topic}`, state.silent);
    return state;
  }

  private async chooseHoles(
    place: Place,
    request: SkipRequest,
  ): Promise<{ holes: Hole[]; changes: Change[] }> {
    if (request.ranges.length === 0) return { holes: [], changes: [] };
    const fromOffset = Math.min(...request.ranges.map(({ firstOffset }) => firstOffset));
    const damage = await PartitionDamage.examine(this.context, place.key, fromOffset);
    const holes = holesNamed(place.topic, damage, request);
    const touchesOpen = damage.holesOfOpenLedgers.some((hole) => holes.includes(hole));
    if (touchesOpen && (await damage.stopWriter())) return this.chooseHoles(place, request);
    const { changes, gapCount } = await damage.writeOff(holes);
    if (gapCount <= MAX_GAPS) return { holes, changes };
    throw refusal(`a partition has at most ${MAX_GAPS} skipped ranges; truncate ${place.topic} instead`);
  }

  private async deposal({ bundlePath }: Place): Promise<Change[]> {
    const stored = await this.context.records.getLatest(bundleRecord, bundlePath);
    if (!stored) return [];
    const next = { ...stored.value, epoch: stored.value.epoch + 1 };
    return [change.put(bundleRecord, bundlePath, next, stored.version)];
  }

  private async placeOf(name: TopicName): Promise<Place> {
    const { catalog } = this.context;
    const { topicId } = await catalog.partition(name, { create: false, reserved: true });
    if (name.nonPersistent) throw refusal('a non-persistent topic stores nothing');
    const bundle = bundleOf(name, (await catalog.namespace(name)).bundles);
    return { topic: formatTopicName(name), key: partitionKey(topicId, name), bundlePath: bundlePath(bundle) };
  }
}

function holesNamed(topic: string, damage: PartitionDamage, { ranges, force }: SkipRequest): Hole[] {
  const textOf = (hole: Hole): string => formatRange(rangeOf(hole));
  const wanted = new Set(ranges.map(formatRange));
  const holes = damage.holes.filter((hole) => wanted.delete(textOf(hole)));
  const [unmatched] = wanted;
  if (unmatched !== undefined) {
    const found = damage.holes.slice(0, 10).map(textOf).join(', ');
    const truth =
      found === ''
        ? 'can be read, or have been skipped'
        : `are not what is unreadable there, which is ${found}`;
    throw refusal(`the offsets ${unmatched} of ${topic} ${truth}`);
  }
  const together = damage.holesOfOpenLedgers;
  if (together.some((hole) => holes.includes(hole)) && !together.every((hole) => holes.includes(hole)))
    throw refusal(`the offsets ${together.map(textOf).join(', ')} of ${topic} can only be skipped together`);
  if (!force)
    for (const hole of holes) checkNobodySilent(`the offsets ${textOf(hole)} of ${topic}`, hole.silent);
  return holes;
}

function checkNobodySilent(what: string, silent: readonly string[]): void {
  if (silent.length === 0) return;
  const problem = `${what} may be on bookies that do not answer (${silent.join(', ')})`;
  throw refusal(`${problem}; start them, or if their disks are gone for good, use force`);
}

function refusal(message: string): BrokerError {
  return new BrokerError('NOT_ALLOWED', message);
}
