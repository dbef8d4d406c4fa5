import {
  type BatchHeader,
  ERRORS,
  type OutgoingRequest,
  readBatchHeader,
  splitBatches,
} from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { eventually } from '@varve/testing';
import { type BatchWish, randomBatch } from './batches.ts';
import { type Conversation, TIMEOUT_MS } from './conversation.ts';
import { subscriptionTo } from './subscription.ts';

/** A server gives these while it prepares what was asked for. */
const NOT_YET: readonly number[] = [ERRORS.coordinatorNotAvailable, ERRORS.coordinatorLoadInProgress];

type NewTopic = OutgoingRequest<'createTopics'>['topics'][number];

/** The answer that a probe is about, which comes first. It is an error in the probe if there is none. */
export function only<T>(items: readonly T[]): T {
  const [item] = items;
  if (item === undefined) throw new Error('the response is empty');
  return item;
}

/** Single requests about one topic and one group, with all but what matters filled in. */
export class Probe {
  readonly topic: string;
  readonly groupId: string;

  constructor(readonly talk: Conversation) {
    this.topic = talk.name('topic');
    this.groupId = talk.name('group');
  }

  get client(): Conversation['client'] {
    return this.talk.client;
  }

  async withTopic(settings: Record<string, string> = {}): Promise<void> {
    await this.talk.createTopic(this.topic, 1, settings);
  }

  async awaitTopic(): Promise<void> {
    const exists = async (): Promise<boolean> =>
      (await this.describeTopic(this.topic)).errorCode === ERRORS.none;
    await eventually(exists, 'the topic', TIMEOUT_MS);
  }

  async create(fields: Partial<NewTopic>, validateOnly = false) {
    const topics = [{ name: this.topic, numPartitions: 1, replicationFactor: 1, ...fields }];
    return only((await this.client.call('createTopics', 7, { topics, validateOnly })).topics);
  }

  async describeTopic(name: string, fields: Partial<OutgoingRequest<'metadata'>> = {}) {
    const request = { topics: [{ name }], allowAutoTopicCreation: false, ...fields };
    return only((await this.client.call('metadata', 12, request)).topics);
  }

  async describeConfigs(resourceType: number, resourceName: string) {
    const resources = [{ resourceType, resourceName, configurationKeys: null }];
    return only((await this.client.call('describeConfigs', 4, { resources })).results);
  }

  batch(wish: BatchWish = {}): Promise<Buffer> {
    return randomBatch(this.talk.dice, { count: 3, ...wish });
  }

  async produce(records: Buffer, { version = 11, acks = -1 } = {}) {
    const topics = [{ name: this.topic, partitions: [{ index: 0, records }] }];
    const request = { transactionalId: null, acks, timeoutMs: TIMEOUT_MS, topics };
    return only(only((await this.client.call('produce', version, request)).topics).partitions);
  }

  async fetch({ version = 12, maxBytes = MiB, sessionEpoch = -1 } = {}) {
    const topics = [{ name: this.topic, partitions: [{ index: 0, fetchOffset: 0, maxBytes }] }];
    const response = await this.client.call('fetch', version, {
      maxWaitMs: 0,
      minBytes: 1,
      sessionEpoch,
      topics,
    });
    const partition = only(only(response.topics).partitions);
    return { ...partition, records: partition.records ?? Buffer.alloc(0), sessionId: response.sessionId };
  }

  async firstServedBatch(): Promise<BatchHeader> {
    return readBatchHeader(only(splitBatches((await this.fetch()).records)));
  }

  async commit(fields: Partial<OutgoingRequest<'offsetCommit'>>, { version = 9, offset = 1 } = {}) {
    const topics = [{ name: this.topic, partitions: [{ index: 0, offset, metadata: null }] }];
    const request = { groupId: this.groupId, instanceId: null, topics, ...fields };
    return only(only((await this.client.call('offsetCommit', version, request)).topics).partitions);
  }

  joinClassic(fields: Partial<OutgoingRequest<'joinGroup'>> = {}) {
    return this.client.call('joinGroup', 3, {
      groupId: this.groupId,
      sessionTimeoutMs: TIMEOUT_MS,
      rebalanceTimeoutMs: TIMEOUT_MS,
      memberId: '',
      instanceId: null,
      reason: null,
      protocolType: 'consumer',
      protocols: [{ name: 'range', metadata: subscriptionTo(this.topic) }],
      ...fields,
    });
  }

  /** By default, that of a KIP-848 member that joins. */
  heartbeat(fields: Partial<OutgoingRequest<'consumerGroupHeartbeat'>> = {}) {
    return this.client.call('consumerGroupHeartbeat', 1, {
      groupId: this.groupId,
      memberId: 'member',
      memberEpoch: 0,
      instanceId: null,
      rackId: null,
      rebalanceTimeoutMs: TIMEOUT_MS,
      subscribedTopicNames: [this.topic],
      subscribedTopicRegex: null,
      serverAssignor: null,
      topicPartitions: [],
      ...fields,
    });
  }

  oncePrepared<Answer extends { readonly errorCode: number }>(ask: () => Promise<Answer>): Promise<Answer> {
    const answered = async (): Promise<Answer | undefined> => {
      const answer = await ask();
      return NOT_YET.includes(answer.errorCode) ? undefined : answer;
    };
    return eventually(answered, 'a coordinator', TIMEOUT_MS);
  }
}
