import { ERRORS, type OutgoingRequest, type ResponseOf } from '@varve/protocol/kafka';
import { eventually } from '@varve/testing';
import type { KafkaWireClient } from '../kafka-wire-client.ts';
import type { Conversation } from './conversation.ts';
import { type Claim, commonGroupSteps, LONG_MS } from './group-steps.ts';
import { mostly, takeSteps } from './steps.ts';
import { subscriptionTo } from './subscription.ts';

const REBALANCES = 6;
const STEPS_IN_EACH_STATE = 6;
const MAX_MEMBERS = 3;
const FIRST_JOIN_VERSION_TO_FETCH_AN_ID = 4;
const FIRST_JOIN_VERSION_WITH_INSTANCES = 5;

interface Member {
  readonly label: string;
  readonly instanceId: string | null;
  readonly joinVersion: number;
  /** Its joins and syncs wait here. */
  readonly client: KafkaWireClient;
  memberId: string;
}

/** Takes a classic group through rebalances, and asks about it, rightly and wrongly, in each of its states. */
export async function classicSequence(talk: Conversation): Promise<void> {
  const topics = [talk.name('read'), talk.name('unread')];
  for (const name of topics) await talk.createTopic(name, 3);
  const group = new ClassicGroup(talk, topics);
  await group.probe();
  for (let round = 0; round < REBALANCES; round++) await group.change(round);
  await talk.deleteTopics(topics);
}

class ClassicGroup {
  private readonly groupId: string;
  private members: Member[] = [];
  private generation = 0;

  constructor(
    private readonly talk: Conversation,
    private readonly topics: readonly string[],
  ) {
    this.groupId = talk.name('group');
  }

  async change(round: number): Promise<void> {
    const { dice } = this.talk;
    const grows = this.members.length === 0 || (this.members.length < MAX_MEMBERS && dice.chance(0.6));
    const joins = new Map<Member, Promise<ResponseOf<'joinGroup'>>>();
    if (grows) {
      const member = await this.introduce(`member ${round}`);
      joins.set(member, this.join(member));
    } else {
      await this.leave(dice.pick(this.members));
    }
    const others = this.members.filter((member) => !joins.has(member));
    if (grows && others.length > 0) await this.awaitMembers();
    if (others.length > 0 || !grows) await this.probe();
    if (this.members.length === 0) return;

    for (const member of others) joins.set(member, this.join(member));
    const leader = await this.finishJoins(joins);
    await this.probe();
    await this.distribute(leader);
    await this.probe();
    const restarted = this.members.find(({ instanceId }) => instanceId !== null);
    if (restarted && dice.chance(0.5)) await this.restart(restarted, round);
  }

  /** None of these requests changes who the members are, or waits. */
  probe(): Promise<void> {
    const { talk, groupId } = this;
    const heartbeat = () => {
      const { epoch, ...member } = this.claim();
      return talk.ask('heartbeat', { groupId, ...member, generationId: epoch });
    };
    const staleSync = () => {
      const { epoch, ...member } = this.claim();
      const wrong = { generationId: this.generation + 5, protocolType: 'consumer', protocolName: 'range' };
      return talk.ask('syncGroup', { groupId, ...member, ...wrong, assignments: [] });
    };
    const strangerLeaves = () => {
      const stranger = {
        memberId: 'stranger',
        instanceId: mostly<string | null>(talk.dice, null, 'strange'),
        reason: null,
      };
      return talk.ask('leaveGroup', { groupId, memberId: stranger.memberId, members: [stranger] });
    };
    return takeSteps(talk.dice, STEPS_IN_EACH_STATE, [
      ...commonGroupSteps(talk, { groupId, topicNames: this.topics, claim: () => this.claim() }),
      [4, heartbeat],
      [1, staleSync],
      [1, strangerLeaves],
      [3, () => this.joinWrongly()],
    ]);
  }

  private claim(): Claim {
    const { dice } = this.talk;
    const { memberId = 'stranger', instanceId = null } =
      this.members.length > 0 ? dice.pick(this.members) : {};
    const claim = { memberId, instanceId, epoch: this.generation };
    return mostly<Claim>(
      dice,
      claim,
      { ...claim, epoch: claim.epoch + 1 },
      { ...claim, memberId: 'stranger' },
      { ...claim, instanceId: 'strange' },
    );
  }

  private joinWrongly(): Promise<unknown> {
    const mistakes: Partial<OutgoingRequest<'joinGroup'>>[] = [
      { sessionTimeoutMs: 5999 },
      { sessionTimeoutMs: 1_800_001 },
      { groupId: '' },
      { memberId: 'stranger' },
    ];
    if (this.members.length > 0) {
      mistakes.push(
        { protocolType: '' },
        { protocolType: 'connect' },
        { protocols: [] },
        { protocols: [{ name: 'odd', metadata: this.subscription() }] },
      );
    }
    const request = this.joinRequest({ memberId: '', instanceId: null });
    return this.talk.ask('joinGroup', { ...request, ...this.talk.dice.pick(mistakes) });
  }

  private async introduce(label: string): Promise<Member> {
    const { talk } = this;
    const joinVersion = talk.versionOf('joinGroup');
    const isStatic = joinVersion >= FIRST_JOIN_VERSION_WITH_INSTANCES && talk.dice.chance(0.6);
    const client = await talk.connectAgain();
    const member = {
      label,
      instanceId: isStatic ? `instance of ${label}` : null,
      joinVersion,
      client,
      memberId: '',
    };
    if (joinVersion >= FIRST_JOIN_VERSION_TO_FETCH_AN_ID && !isStatic) {
      member.memberId = (
        await talk.ask('joinGroup', this.joinRequest(member), { version: joinVersion })
      ).memberId;
    }
    this.members.push(member);
    return member;
  }

  private join(member: Member): Promise<ResponseOf<'joinGroup'>> {
    const answer = member.client.call('joinGroup', member.joinVersion, this.joinRequest(member));
    // It is awaited only later, and not at all if the sequence fails first.
    answer.catch(() => {});
    return answer;
  }

  private awaitMembers(): Promise<unknown> {
    const hasAll = async (): Promise<boolean> => {
      const { groups } = await this.talk.client.call('describeGroups', 5, { groupIds: [this.groupId] });
      return groups[0]?.members.length === this.members.length;
    };
    return eventually(hasAll, 'the group to hear of its new member');
  }

  /** Resolves to the leader. When one has left, Kafka chooses the next by hash, so who it is is not compared. */
  private async finishJoins(
    joins: ReadonlyMap<Member, Promise<ResponseOf<'joinGroup'>>>,
  ): Promise<Member | undefined> {
    let leaderId = '';
    for (const [member, joining] of joins) {
      const { leader, members, ...answer } = await joining;
      this.adopt(member, answer.memberId, member.label);
      this.talk.record(`joinGroup v${member.joinVersion} of ${member.label}`, answer);
      this.generation = answer.generationId;
      leaderId = leader;
    }
    const answers = await Promise.all(joins.values());
    const rosters = answers.map(({ memberId, members }) => ({
      isLeader: memberId === leaderId,
      members: members.map(({ memberId, metadata }) => ({ memberId, metadata })),
    }));
    this.talk.record('the members that each is told of', rosters);
    return this.members.find(({ memberId }) => memberId === leaderId);
  }

  private async distribute(leader: Member | undefined): Promise<void> {
    const { dice } = this.talk;
    const shares = this.members.map(({ memberId }) => ({ memberId, assignment: dice.bytes(4) }));
    // A leader may leave a member out.
    const assignments = shares.slice(mostly(dice, 0, 1));
    const syncs = this.members.map((member) => this.sync(member, member === leader ? assignments : []));
    for (const [index, answer] of (await Promise.all(syncs)).entries()) {
      this.talk.record(`syncGroup of ${this.members[index]?.label}`, answer);
    }
  }

  private sync(
    { client, memberId, instanceId }: Member,
    assignments: OutgoingRequest<'syncGroup'>['assignments'],
  ) {
    const protocol = { protocolType: 'consumer', protocolName: 'range' };
    const request = {
      groupId: this.groupId,
      generationId: this.generation,
      memberId,
      instanceId,
      ...protocol,
      assignments,
    };
    return client.call('syncGroup', this.talk.versionOf('syncGroup'), request);
  }

  /** A static member comes back with no id, which fences its old self and disturbs nobody. */
  private async restart(member: Member, round: number): Promise<void> {
    const { talk, groupId } = this;
    const old = {
      groupId,
      memberId: member.memberId,
      instanceId: member.instanceId,
      generationId: this.generation,
    };
    member.memberId = '';
    const { errorCode, generationId, memberId } = await this.join(member);
    this.adopt(member, memberId, `${member.label}, restarted in round ${round}`);
    talk.record(`joinGroup v${member.joinVersion} of a static member that restarts`, {
      errorCode,
      generationId,
    });
    talk.record('its syncGroup', await this.sync(member, []));
    await talk.ask('heartbeat', old);
    await this.probe();
  }

  private async leave(member: Member): Promise<void> {
    const { talk, groupId } = this;
    const { memberId, instanceId } = member;
    // An administrator knows a static member by its instance alone.
    const leaver = {
      memberId: instanceId && talk.dice.chance(0.5) ? '' : memberId,
      instanceId,
      reason: null,
    };
    const { errorCode } = await talk.ask('leaveGroup', { groupId, memberId, members: [leaver] });
    if (errorCode === ERRORS.none) this.members = this.members.filter((each) => each !== member);
  }

  private adopt(member: Member, memberId: string, alias: string): void {
    member.memberId = memberId;
    this.talk.alias(memberId, alias);
  }

  private joinRequest({
    memberId,
    instanceId,
  }: Pick<Member, 'memberId' | 'instanceId'>): OutgoingRequest<'joinGroup'> {
    const protocols = ['range', 'sticky'].map((name) => ({ name, metadata: this.subscription() }));
    const timeouts = { sessionTimeoutMs: LONG_MS, rebalanceTimeoutMs: LONG_MS };
    return {
      groupId: this.groupId,
      ...timeouts,
      memberId,
      instanceId,
      protocolType: 'consumer',
      protocols,
      reason: null,
    };
  }

  private subscription(): Buffer {
    return subscriptionTo(this.topics[0] ?? '');
  }
}
