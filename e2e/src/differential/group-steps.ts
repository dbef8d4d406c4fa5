import type { ResponseOf } from '@varve/protocol/kafka';
import type { Conversation } from './conversation.ts';
import { mostly, someOf, type WeightedSteps } from './steps.ts';

/** No session or rebalance runs out while a sequence plays. */
export const LONG_MS = 600_000;
const FIRST_FETCH_VERSION_FOR_ALL_TOPICS = 2;
const TOO_MUCH_METADATA = 'm'.repeat(4097);

/** Who a request says that it is from. */
export interface Claim {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly epoch: number;
}

export interface GroupUnderTest {
  readonly groupId: string;
  readonly topicNames: readonly string[];
  /** Mostly that of a member. */
  readonly claim: () => Claim;
  readonly leastCommitVersion?: number;
}

const NO_MEMBER: Claim = { memberId: '', instanceId: null, epoch: -1 };

/** The requests about offsets and whole groups, which are the same under both protocols. */
export function commonGroupSteps(talk: Conversation, group: GroupUnderTest): WeightedSteps {
  const { dice } = talk;
  const { groupId, topicNames, claim, leastCommitVersion = 0 } = group;
  const someGroup = (): string => mostly(dice, groupId, talk.name('other'));
  const somePartitions = () =>
    someOf(dice, [...topicNames, talk.name('absent')], 2).map((name) => ({
      name,
      partitions: someOf(dice, [0, 1, 2, 9], 2),
    }));

  function commit(): Promise<unknown> {
    const { epoch, ...member } = mostly(dice, claim(), NO_MEMBER);
    const isMember = epoch >= 0;
    const topics = somePartitions().map(({ name, partitions }) => ({
      name,
      partitions: partitions.map((index) => ({
        index,
        offset: mostly(dice, dice.below(1000), -1, 2 ** 40),
        leaderEpoch: dice.pick([-1, 0, 7]),
        metadata: mostly<string | null>(dice, 'note', '', null, isMember ? TOO_MUCH_METADATA : 'm'),
      })),
    }));
    const request = { groupId: someGroup(), ...member, generationOrEpoch: epoch, topics };
    const version = talk.versionOf('offsetCommit', isMember ? leastCommitVersion : 0);
    return talk.ask('offsetCommit', request, { version });
  }

  function fetch(): Promise<unknown> {
    const version = talk.versionOf('offsetFetch', dice.pick([1, 8]));
    const topics =
      version >= FIRST_FETCH_VERSION_FOR_ALL_TOPICS && dice.chance(0.5) ? null : somePartitions();
    const { memberId, epoch } = dice.pick([claim(), NO_MEMBER]);
    const query = { groupId: someGroup(), topics };
    const groups = [{ ...query, memberId: memberId || null, memberEpoch: epoch }];
    return talk.ask('offsetFetch', { ...query, groups, requireStable: dice.chance(0.5) }, { version });
  }

  function deleteOffsets(): Promise<unknown> {
    const topics = somePartitions().map(({ name, partitions }) => ({
      name,
      partitions: partitions.map((index) => ({ index })),
    }));
    return talk.ask('offsetDelete', { groupId: someGroup(), topics });
  }

  function list(): Promise<unknown> {
    const statesFilter = mostly(dice, [], ['Stable'], ['empty', 'PreparingRebalance'], ['nonsense']);
    const typesFilter = mostly(dice, [], ['classic'], ['Consumer']);
    const view = (response: ResponseOf<'listGroups'>) => ({
      ...response,
      groups: response.groups.filter((group) => talk.owns(group.groupId)),
    });
    return talk.ask('listGroups', { statesFilter, typesFilter }, { view });
  }

  return [
    [6, commit],
    [4, fetch],
    [2, deleteOffsets],
    [2, list],
    [2, () => talk.ask('describeGroups', { groupIds: [someGroup()] })],
    [2, () => talk.ask('consumerGroupDescribe', { groupIds: [someGroup()] }, { view: withinSubscriptions })],
    [1, () => talk.ask('deleteGroups', { groupIds: [someGroup()] })],
    [1, () => talk.ask('findCoordinator', { key: groupId, keys: [groupId, talk.name('other')] })],
  ];
}

/** Kafka also shows what a member is still giving up of a topic that the whole group has left. */
function withinSubscriptions({ groups }: ResponseOf<'consumerGroupDescribe'>): unknown {
  return groups.map(({ members, ...group }) => ({
    ...group,
    members: members.map(({ assignment, ...member }) => ({
      ...member,
      assignment: assignment.topicPartitions.filter(({ topicName }) =>
        member.subscribedTopicNames.includes(topicName),
      ),
    })),
  }));
}
