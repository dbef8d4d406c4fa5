import { ERRORS, NO_UUID, type OutgoingResponse, type RequestOf } from '@varve/protocol/kafka';
import { FormatError, hasCode } from '@varve/runtime';
import pLimit from 'p-limit';
import { partitionCountOf } from '../catalog/catalog-records.ts';
import type { IdentifiedTopic } from '../catalog/topic-lister.ts';
import type { Call, Handlers } from './call.ts';
import { permittedTopic, topicWithUuid } from './find-topic.ts';
import { findLeaders, type Leaders } from './leaders.ts';
import { Nodes } from './nodes.ts';
import { refusalOf } from './refusals.ts';
import { MAX_PARTITIONS_IN_REQUEST } from './request-parts.ts';
import { checkCreatable, topicUuid } from './topic-names.ts';

const LOOKUPS_AT_ONCE = 64;
const BROKERS_ENDPOINT = 1;
const CONTROLLERS_ENDPOINT = 2;

type Request = RequestOf<'metadata'>;
type TopicAnswer = OutgoingResponse<'metadata'>['topics'][number];

export const METADATA_HANDLERS: Handlers<'metadata' | 'describeCluster'> = {
  async metadata(request, call) {
    const { topics } = request;
    const wantsAll = topics === null || (topics.length === 0 && call.version === 0);
    const outcomes = wantsAll ? await visibleTopics(call) : await namedTopics(request, call);
    const found = outcomes.filter((outcome) => 'id' in outcome);
    const leaders = await findLeaders(call, found);
    const { nodes } = leaders;
    return {
      brokers: nodes.all,
      clusterId: clusterIdOf(call),
      // Any broker takes an administrator's requests.
      controllerId: nodes.here.nodeId,
      topics: outcomes.map((outcome) => ('id' in outcome ? describeTopic(outcome, leaders) : outcome)),
    };
  },

  async describeCluster({ endpointType }, call) {
    if (endpointType !== BROKERS_ENDPOINT) {
      const error =
        endpointType === CONTROLLERS_ENDPOINT ? 'mismatchedEndpointType' : 'unsupportedEndpointType';
      const errorMessage = 'Varve has brokers, and no controllers';
      return { errorCode: ERRORS[error], errorMessage, clusterId: '', brokers: [] };
    }
    const nodes = new Nodes(call);
    return { clusterId: clusterIdOf(call), controllerId: nodes.here.nodeId, brokers: nodes.all };
  },
};

function clusterIdOf({ broker }: Call): string {
  return Buffer.from(broker.clusterId, 'hex').toString('base64url');
}

async function visibleTopics({ broker, visit, namespace }: Call): Promise<IdentifiedTopic[]> {
  const all = await broker.catalog.topics(namespace).catch((error: unknown) => {
    if (hasCode(error, 'NAMESPACE_NOT_FOUND')) return [];
    throw error;
  });
  const stored = all.filter(({ name }) => !name.nonPersistent);
  if (await broker.access.allows(visit.role, { right: 'use', place: namespace })) return stored;
  const allowed = await pLimit(LOOKUPS_AT_ONCE).map(stored, ({ name }) =>
    broker.access.allows(visit.role, { right: 'use', place: name }),
  );
  return stored.filter((_, index) => allowed[index]);
}

function namedTopics(request: Request, call: Call): Promise<(IdentifiedTopic | TopicAnswer)[]> {
  // A name that comes with an id is not looked at, and so must not make the topic count as another.
  const distinct = new Map(
    request.topics?.map((topic) => [topic.topicId === NO_UUID ? `/${topic.name}` : topic.topicId, topic]),
  );
  if (distinct.size > MAX_PARTITIONS_IN_REQUEST) {
    throw new FormatError('TOO_LARGE', `Metadata names at most ${MAX_PARTITIONS_IN_REQUEST} topics`);
  }
  return pLimit(LOOKUPS_AT_ONCE).map(distinct.values(), async ({ name, topicId }) => {
    try {
      if (topicId !== NO_UUID) return await identify(call, await topicWithUuid(call, topicId), false);
      return await identify(call, name ?? '', request.allowAutoTopicCreation);
    } catch (error) {
      const { errorCode } = refusalOf(error, call, { NOT_HERE: 'leaderNotAvailable' });
      return { errorCode, name: topicId === NO_UUID ? name : null, topicId, partitions: [] };
    }
  });
}

async function identify(call: Call, topic: string, mayCreate: boolean): Promise<IdentifiedTopic> {
  const { catalog, readOnly } = call.broker;
  const name = await permittedTopic(call, topic, 'use');
  const { id, partitions } = await catalog.topic(name).catch((error: unknown) => {
    if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
    checkCreatable(name);
    if (mayCreate && !readOnly) return catalog.topicForUse(name);
    throw error;
  });
  return { name, id, partitions };
}

function describeTopic(topic: IdentifiedTopic, leaders: Leaders): TopicAnswer {
  const partitions = Array.from({ length: partitionCountOf(topic) }, (_, index) => {
    const leader = leaders.of(topic, index);
    if (!leader) {
      return { errorCode: ERRORS.leaderNotAvailable, index, leaderId: -1, replicaNodes: [], isrNodes: [] };
    }
    const { node, epoch: leaderEpoch } = leader;
    const replicaNodes = leaders.nodes.replicasOf(node, topic.id, index).map(({ nodeId }) => nodeId);
    return { index, leaderId: node.nodeId, leaderEpoch, replicaNodes, isrNodes: replicaNodes };
  });
  return { name: topic.name.topic, topicId: topicUuid(topic.name, topic.id), partitions };
}
