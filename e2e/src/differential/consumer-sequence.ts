import { ERRORS, type OutgoingRequest, type ResponseOf } from '@varve/protocol/kafka';
import type { Conversation } from './conversation.ts';
import { type Claim, commonGroupSteps, LONG_MS } from './group-steps.ts';
import { mostly, someOf, takeSteps } from './steps.ts';

const STEPS = 120;
const [JOINING, LEAVING, STEPPING_OUT] = [0, -1, -2];
const FAR_AHEAD = 1000;
const FIRST_COMMIT_VERSION_WITH_EPOCHS = 9;

type Heartbeat = OutgoingRequest<'consumerGroupHeartbeat'>;
type Partitions = NonNullable<ResponseOf<'consumerGroupHeartbeat'>['assignment']>['topicPartitions'];

interface Member {
  readonly memberId: string;
  readonly instanceId: string | null;
  /** Nothing while it is not in the group. */
  epoch: number | undefined;
  owned: Partitions;
}

const UNCHANGED = {
  instanceId: null,
  rackId: null,
  subscribedTopicNames: null,
  subscribedTopicRegex: null,
  serverAssignor: null,
  topicPartitions: null,
};

/** Members of a KIP-848 group come, go and resubscribe. They ask for `range`, which leaves a server no choice. */
export async function consumerSequence(talk: Conversation): Promise<void> {
  const { dice } = talk;
  const groupId = talk.name('group');
  const topics = [talk.name('a'), talk.name('b')];
  for (const name of topics) await talk.createTopic(name, dice.whole(3, 5));
  const members = ['m1', 'm2', 'm3'].map((memberId): Member => {
    const instanceId = dice.chance(0.3) ? `instance of ${memberId}` : null;
    return { memberId, instanceId, epoch: undefined, owned: [] };
  });
  const subscription = (): string[] => mostly(dice, someOf(dice, topics), [...topics, talk.name('absent')]);

  async function send(member: Member, fields: Partial<Heartbeat>): Promise<void> {
    const { memberId, instanceId, epoch = JOINING } = member;
    const request = { ...UNCHANGED, groupId, memberId, instanceId, memberEpoch: epoch, ...fields };
    // A server may repeat an assignment that has not changed.
    const view = (response: ResponseOf<'consumerGroupHeartbeat'>) => ({
      ...response,
      assignment: response.memberEpoch < 0 ? [] : (response.assignment?.topicPartitions ?? member.owned),
      isLeaving: Math.min(response.memberEpoch, 0),
    });
    const answer = await talk.ask('consumerGroupHeartbeat', request, { view });
    if (answer.errorCode !== ERRORS.none) return;
    member.epoch = answer.memberEpoch > 0 ? answer.memberEpoch : undefined;
    member.owned = member.epoch === undefined ? [] : (answer.assignment?.topicPartitions ?? member.owned);
  }

  function joining(): Partial<Heartbeat> {
    const wishes = {
      subscribedTopicNames: subscription(),
      serverAssignor: 'range',
      rebalanceTimeoutMs: LONG_MS,
    };
    return { ...wishes, memberEpoch: JOINING, topicPartitions: [] };
  }

  function act(): Promise<void> {
    const member = dice.pick(members);
    if (member.epoch === undefined) return send(member, joining());
    const choices: Partial<Heartbeat>[] = [
      {},
      { subscribedTopicNames: subscription() },
      { memberEpoch: LEAVING },
      { memberEpoch: member.instanceId ? STEPPING_OUT : LEAVING },
      member.instanceId ? {} : joining(),
    ];
    return send(member, dice.chance(0.6) ? { topicPartitions: member.owned } : dice.pick(choices));
  }

  function blunder(): Promise<void> {
    if (members.every(({ epoch }) => epoch === undefined)) return act();
    const member = dice.pick(members);
    const stranger = { memberId: 'stranger', instanceId: null, epoch: undefined, owned: [] };
    const mistakes: Partial<Heartbeat>[] = [
      { memberEpoch: FAR_AHEAD },
      { memberEpoch: FAR_AHEAD, memberId: 'stranger' },
      { memberEpoch: -3 },
      { ...joining(), serverAssignor: 'nonsense' },
      { ...joining(), rebalanceTimeoutMs: -1 },
      { ...joining(), subscribedTopicNames: null },
      { ...joining(), topicPartitions: null },
      { ...joining(), instanceId: '' },
      { ...joining(), rackId: '' },
      { memberEpoch: STEPPING_OUT, instanceId: null },
    ];
    if (member.instanceId && member.epoch !== undefined && dice.chance(0.3)) {
      return send(stranger, { ...joining(), instanceId: member.instanceId });
    }
    return send(member, dice.pick(mistakes));
  }

  function claim(): Claim {
    const { memberId, instanceId, epoch = FAR_AHEAD } = dice.pick(members);
    const sound = { memberId, instanceId, epoch };
    return mostly(dice, sound, { ...sound, epoch: FAR_AHEAD }, { ...sound, memberId: 'stranger' });
  }

  const group = { groupId, topicNames: topics, claim, leastCommitVersion: FIRST_COMMIT_VERSION_WITH_EPOCHS };
  await takeSteps(dice, STEPS, [...commonGroupSteps(talk, group), [20, act], [3, blunder]]);
  await talk.deleteTopics(topics);
}
