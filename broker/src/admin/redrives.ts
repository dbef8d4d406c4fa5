import type { Span } from '@varve/log';
import { SerialQueue, sleep } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { partitionsOf } from '../catalog/catalog-records.ts';
import { subscriptionNotFound } from '../catalog/missing.ts';
import { formatTopicName, parseTopicName, quote, type TopicName } from '../catalog/names.ts';
import { EARLIEST, LATEST } from '../subscriptions/position.ts';
import { type AdminContext, readLatest } from './admin-context.ts';
import { Courier, type Home } from './courier.ts';
import { keeperOf, letterTopicsOf, usualLetterTopic } from './letter-topics.ts';
import { existingPartitionsOf, onEach } from './partitions.ts';
import { topicPlace } from './places.ts';
import type { Subscriptions } from './subscriptions.ts';
import type { Topics } from './topics.ts';

const STEP_ENTRIES = 500;
const UNFINISHED_LETTER_WAIT_MS = 500;

/** By the name of each partition that may still have letters: the offset at which the redrive ends. */
export type RedriveEnds = Readonly<Record<string, number>>;

export interface RedriveProgress {
  readonly sent: number;
  /** Pass it to the next step. */
  readonly until: RedriveEnds;
  readonly done: boolean;
}

/** Sends a subscription's dead letters back, to it alone and at least once. Those that clients made go too. */
export class Redrives {
  /** Two steps at once would read the same letters. */
  private readonly turns = new SerialQueue();

  constructor(
    private readonly context: AdminContext,
    private readonly topics: Topics,
    private readonly subscriptions: Subscriptions,
  ) {}

  /** @param until from the step before. It keeps letters that die again meanwhile from going round for ever. */
  async step(name: TopicName, subscription: string, until?: RedriveEnds): Promise<RedriveProgress> {
    if (!(await this.subscriptions.list(name)).includes(subscription)) {
      throw subscriptionNotFound(name, subscription);
    }
    const topic = { ...name, partition: undefined };
    const home = { topic, record: (await readLatest(this.context, topicPlace(topic))).value, subscription };
    const ends = new Map(Object.entries(until ?? (await this.currentEnds(home))));
    for (const [source, end] of ends) {
      const from = parseTopicName(source);
      if (from.tenant !== topic.tenant) {
        throw new BrokerError('NOT_ALLOWED', `until is invalid: ${quote(source)} is in another tenant`);
      }
      const sent = await this.turns.run(() => this.takeSome(from, end, home));
      if (sent !== undefined) return { sent, until: Object.fromEntries(ends), done: false };
      ends.delete(source);
    }
    return { sent: 0, until: {}, done: true };
  }

  private async currentEnds({ topic, record, subscription }: Home): Promise<RedriveEnds> {
    const chosen = letterTopicsOf(record).filter((each) => each.subscription === subscription);
    // Some clients keep a dead-letter topic for each partition.
    const usual = [topic, ...(record.partitions > 0 ? partitionsOf(topic, record.partitions) : [])];
    const candidates = [
      ...chosen.map((each) => parseTopicName(each.topic)),
      ...usual.flatMap((each) => usualLetterTopic(each, subscription) ?? []),
    ];
    const sources = await onEach(candidates, (each) => existingPartitionsOf(this.context, each));
    const endOf = async (source: TopicName): Promise<[string, number]> => {
      const { offset } = await this.topics.read(source, LATEST, 1);
      return [formatTopicName(source), offset];
    };
    return Object.fromEntries(await onEach(sources.flat(), endOf));
  }

  /** Resolves to how many messages went back, or to nothing if there are no more letters before `end`. */
  private async takeSome(from: TopicName, end: number, home: Home): Promise<number | undefined> {
    const { owners, runtime } = this.context;
    const keeper = keeperOf(home.record.id, home.subscription);
    await owners.order(from, 'createSubscription', { subscription: keeper, position: EARLIEST });
    const peeked = await this.subscriptions.peek(from, keeper, 0, STEP_ENTRIES);
    const letters = peeked.filter(({ entry }) => entry.firstOffset < end);
    if (letters.length === 0) return undefined;

    const courier = new Courier(this.context, this.topics, from, home);
    const spans: Span[] = [];
    for (const letter of letters) {
      const taken = await courier.take(letter);
      if (!taken) break;
      spans.push(...taken.map(({ firstOffset, endOffset }) => ({ firstOffset, endOffset })));
    }
    const sent = await courier.finish();
    if (spans.length > 0) await owners.order(from, 'acknowledge', { subscription: keeper, spans });
    else await sleep(runtime.clock, UNFINISHED_LETTER_WAIT_MS);
    return sent;
  }
}
