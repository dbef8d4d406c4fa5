import { Alarm } from '../alarm.ts';
import { fencedInstance, GroupError, groupIsFull, unknownMember } from '../group-error.ts';
import { MAX_MEMBERS } from '../limits.ts';
import type { GroupContext, MemberClaim, MemberOutline, Membership, Subscribed } from '../membership.ts';
import { newMemberId, Roster } from '../roster.ts';
import { type ClassicHead, classicMemberForm } from '../stored-forms.ts';
import { ClassicMember, type MemberHome, NO_BYTES, storedFormOf } from './classic-member.ts';
import { CONSUMER_PROTOCOL_TYPE, partitionsIn } from './consumer-protocol.ts';
import { Invitations } from './invitations.ts';
import { chooseProtocol } from './protocol-vote.ts';
import {
  checkMemberBytes,
  type Join,
  type JoinAnswer,
  type Joined,
  type Sync,
  type Synced,
} from './requests.ts';

/** An empty group waits this long after each arrival, so that members which start together share one rebalance. */
const GATHERING_MS = 300;

export interface ClassicDescription {
  readonly state: ClassicGroup['state'];
  readonly protocolType: string;
  readonly protocolName: string;
  readonly members: readonly (Omit<MemberOutline, 'assignment'> & { metadata: Buffer; assignment: Buffer })[];
}

/**
 * The protocol in which members assign. All of them join, which makes a generation; its leader works out the
 * assignments, and each member gets its own when it syncs. Every step is stored, so no generation is made twice.
 */
export class ClassicGroup implements Membership {
  readonly protocol = 'classic';
  state: 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';
  protocolType: string;
  emptySince: number;
  private generation: number;
  private protocolName: string | null;
  private leaderId: string;
  private readonly roster: Roster<ClassicMember>;
  private readonly invitations: Invitations;
  /** For all to join, and then for all to sync. */
  private readonly deadline: Alarm;
  private readonly gathering: Alarm;

  constructor(
    private readonly context: GroupContext,
    head: ClassicHead | undefined,
  ) {
    const { clock } = context.runtime;
    this.invitations = new Invitations(clock);
    this.deadline = new Alarm(clock);
    this.gathering = new Alarm(clock);
    this.protocolType = head?.protocolType ?? '';
    this.emptySince = head?.emptySince ?? clock.now();
    this.generation = head?.generation ?? 0;
    this.protocolName = head?.protocolName ?? null;
    this.leaderId = head?.leaderId ?? '';
    const stored = head ? context.file.members(classicMemberForm) : [];
    const members = stored.map(([id, member]) => ClassicMember.restore(this.home, id, member));
    this.roster = new Roster(context.file, members);
    this.state = members.length === 0 ? 'Empty' : 'Stable';
    // The requests that the last coordinator held are gone, so a rebalance that it had begun starts again.
    if (members.length > 0 && !head?.isStable) this.awaitJoins();
  }

  get assignor(): string | null {
    return this.protocolName;
  }

  get subscribed(): Subscribed {
    return this.roster.subscribed;
  }

  uses(topic: string): boolean {
    return this.subscribed.isOpenEnded || this.subscribed.topics.has(topic);
  }

  /** It throws at once, or else has taken effect. The request must have passed `checkJoin`. */
  join(join: Join): JoinAnswer | Promise<Joined> {
    const { memberId, instanceId } = join;
    const former = this.roster.withInstance(instanceId) ?? this.roster.get(memberId);
    this.checkAdmissible(join, former);
    if (memberId !== '') {
      const isInvited = instanceId === null && this.invitations.take(memberId);
      return isInvited ? this.admit(memberId, join) : this.rejoin(this.roster.identify(join), join);
    }
    const newId = newMemberId(this.context.runtime.random, instanceId ?? join.clientId);
    if (former) return this.replace(former, newId, join);
    if (instanceId !== null || !join.takesIdFirst) return this.admit(newId, join);
    this.invitations.add(newId, join.sessionTimeoutMs);
    this.saveHead();
    return { rejoinAs: newId };
  }

  sync(sync: Sync): Synced | Promise<Synced> {
    const member = this.current(sync);
    const { protocolType, protocolName } = this;
    if (
      (sync.protocolType ?? protocolType) !== protocolType ||
      (sync.protocolName ?? protocolName) !== protocolName
    )
      throw new GroupError('inconsistentGroupProtocol', 'the group has chosen another protocol');
    if (this.state === 'PreparingRebalance') throw rebalancing();
    if (this.state === 'CompletingRebalance' && member.id === this.leaderId) this.assign(sync.assignments);
    member.hasSynced = true;
    member.touch();
    if (this.state !== 'Stable') return member.sync.hold();
    if (this.roster.all.every(({ hasSynced }) => hasSynced)) this.deadline.cancel();
    return this.syncedFor(member);
  }

  heartbeat(claim: MemberClaim): void {
    this.current(claim).touch();
    if (this.state === 'PreparingRebalance') throw rebalancing();
  }

  /** An administrator names a static member by its instance id alone. */
  leave({ memberId, instanceId }: Omit<MemberClaim, 'epoch'>): void {
    if (this.invitations.take(memberId)) return;
    const named = memberId === '' ? this.roster.withInstance(instanceId) : undefined;
    this.evict([named ?? this.roster.identify({ memberId, instanceId })]);
  }

  /** A member may commit while the others are joining, as it does before it gives its partitions up. */
  checkCommit(claim: MemberClaim): void {
    const member = this.current(claim);
    if (this.state === 'CompletingRebalance') throw rebalancing();
    member.touch();
  }

  describe(): ClassicDescription {
    const { state, protocolType } = this;
    const protocolName = state === 'Stable' ? this.protocolName : null;
    const members = this.roster.all.map((member) => ({
      ...identityOf(member),
      metadata: member.metadataFor(protocolName) ?? NO_BYTES,
      assignment: member.assignment,
    }));
    return { state, protocolType, protocolName: protocolName ?? '', members };
  }

  outline(): MemberOutline[] {
    const isReadable = this.state === 'Stable' && this.protocolType === CONSUMER_PROTOCOL_TYPE;
    return this.roster.all.map((member) => ({
      ...identityOf(member),
      assignment: isReadable ? partitionsIn(member.assignment) : [],
    }));
  }

  saveHead(): void {
    const { protocol, emptySince, generation, protocolType, protocolName, leaderId } = this;
    const isStable = this.state === 'Stable';
    const head: ClassicHead = {
      protocol,
      emptySince,
      generation,
      isStable,
      protocolType,
      protocolName,
      leaderId,
    };
    this.context.file.writeHead(head);
  }

  stop(cause: Error): void {
    this.deadline.cancel();
    this.gathering.cancel();
    for (const member of this.roster.all) member.dismiss(cause);
  }

  private get home(): MemberHome {
    const { protocolType, context } = this;
    return { clock: context.runtime.clock, protocolType, expired: (member) => this.evict([member]) };
  }

  private current(claim: MemberClaim): ClassicMember {
    const member = this.roster.identify(claim);
    if (claim.epoch === this.generation) return member;
    throw new GroupError('illegalGeneration', `the group is at generation ${this.generation}`);
  }

  private checkAdmissible(join: Join, former: ClassicMember | undefined): void {
    const others = this.roster.all.filter((member) => member !== former).map(({ profile }) => profile);
    const isOfType = this.state === 'Empty' || join.protocolType === this.protocolType;
    if (!isOfType || chooseProtocol([join, ...others]) === undefined)
      throw new GroupError('inconsistentGroupProtocol', 'the member shares no protocol with the others');
    if (others.length >= MAX_MEMBERS) throw groupIsFull();
    const { file } = this.context;
    const stored = storedFormOf(join, former?.assignment ?? NO_BYTES);
    file.checkRoom(file.growthByMember(former?.id ?? '', stored), 'groupMaxSizeReached');
  }

  private admit(memberId: string, join: Join): Promise<Joined> {
    this.protocolType = join.protocolType;
    if (this.state === 'Empty' || this.gathering.isSet)
      this.gathering.set(GATHERING_MS, () => this.completeIfAllJoined());
    const member = new ClassicMember(this.home, memberId, join);
    this.roster.enrol(member);
    return this.holdJoin(member);
  }

  /** One that has only missed its answer is told again. A leader's join means that it wants to assign afresh. */
  private rejoin(member: ClassicMember, join: Join): Joined | Promise<Joined> {
    const isFollowing = this.state === 'Stable' && member.id !== this.leaderId;
    if (member.hasProtocolsOf(join) && (isFollowing || this.state === 'CompletingRebalance')) {
      member.touch();
      return this.joinedFor(member);
    }
    member.update(join);
    this.roster.enrol(member);
    return this.holdJoin(member);
  }

  /** A static member that has restarted gets its assignment back with no rebalance, if it wants the same. */
  private replace(former: ClassicMember, memberId: string, join: Join): Joined | Promise<Joined> {
    const member = new ClassicMember(this.home, memberId, join);
    member.assignment = former.assignment;
    former.dismiss(fencedInstance(former.instanceId));
    this.roster.remove(former);
    this.roster.enrol(member);
    const wasLeader = this.leaderId === former.id;
    if (wasLeader) this.leaderId = memberId;
    const keepsProtocol = chooseProtocol(this.roster.all.map(({ profile }) => profile)) === this.protocolName;
    if (this.state !== 'Stable' || !keepsProtocol || !haveSameTopics(former.subscribed, member.subscribed))
      return this.holdJoin(member);

    this.saveHead();
    const joined = this.joinedFor(member);
    if (!wasLeader) return joined;
    // A stable group takes no assignments, so a leader that cannot be told to skip them is not told that it leads.
    if (join.canSkipAssignment) return { ...joined, skipAssignment: true };
    return { ...joined, leaderId: former.id, members: [] };
  }

  private holdJoin(member: ClassicMember): Promise<Joined> {
    const joined = member.join.hold();
    this.rebalance();
    return joined;
  }

  private evict(members: readonly ClassicMember[]): void {
    for (const member of members) this.remove(member);
    this.rebalance();
  }

  private remove(member: ClassicMember): void {
    member.dismiss(unknownMember(member.id));
    this.roster.remove(member);
  }

  private rebalance(): void {
    if (this.state !== 'PreparingRebalance') {
      for (const member of this.roster.all) member.sync.refuse(rebalancing());
      this.awaitJoins();
      this.saveHead();
    }
    this.completeIfAllJoined();
  }

  private awaitJoins(): void {
    this.state = 'PreparingRebalance';
    this.deadline.set(this.rebalanceTimeoutMs, () => this.completeJoins());
  }

  private get rebalanceTimeoutMs(): number {
    return Math.max(GATHERING_MS, ...this.roster.all.map(({ profile }) => profile.rebalanceTimeoutMs));
  }

  private completeIfAllJoined(): void {
    const isGathering = this.gathering.isSet && this.roster.size > 0;
    if (!isGathering && this.roster.all.every(({ join }) => join.isWaiting)) this.completeJoins();
  }

  /** A static member that has not joined keeps its place until its session ends. */
  private completeJoins(): void {
    this.gathering.cancel();
    const absent = this.roster.all.filter(({ join, instanceId }) => !join.isWaiting && instanceId === null);
    for (const member of absent) this.remove(member);
    const members = this.roster.all;
    const present = members.filter(({ join }) => join.isWaiting);
    const leader = present.find(({ id }) => id === this.leaderId) ?? present[0];
    if (leader) this.beginGeneration(leader);
    else if (members.length > 0) this.awaitJoins();
    else this.fallEmpty();
  }

  private beginGeneration(leader: ClassicMember): void {
    const members = this.roster.all;
    this.state = 'CompletingRebalance';
    this.generation++;
    this.leaderId = leader.id;
    this.protocolName = chooseProtocol(members.map(({ profile }) => profile)) ?? null;
    this.saveHead();
    for (const member of members) {
      member.hasSynced = false;
      member.join.answer(this.joinedFor(member));
    }
    this.deadline.set(this.rebalanceTimeoutMs, () => this.evictUnsynced());
  }

  private evictUnsynced(): void {
    const late = this.roster.all.filter(({ hasSynced }) => !hasSynced);
    if (late.length > 0) this.evict(late);
  }

  private fallEmpty(): void {
    this.deadline.cancel();
    this.state = 'Empty';
    this.generation++;
    this.leaderId = '';
    this.protocolName = null;
    this.emptySince = this.context.runtime.clock.now();
    this.saveHead();
  }

  private assign(assignments: Sync['assignments']): void {
    const byMember = new Map(assignments.map(({ memberId, assignment }) => [memberId, assignment]));
    const assignmentOf = ({ id }: ClassicMember): Buffer => byMember.get(id) ?? NO_BYTES;
    const members = this.roster.all;
    let growth = 0;
    for (const member of members) {
      checkMemberBytes(assignmentOf(member).length);
      growth += assignmentOf(member).length - member.assignment.length;
    }
    this.context.file.checkRoom(growth, 'groupMaxSizeReached');
    this.state = 'Stable';
    this.saveHead();
    for (const member of members) {
      member.assignment = Buffer.from(assignmentOf(member));
      this.roster.save(member);
      member.sync.answer(this.syncedFor(member));
    }
  }

  private joinedFor({ id }: ClassicMember): Joined {
    const { generation, protocolType, protocolName, leaderId } = this;
    const members = (id === leaderId ? this.roster.all : []).map((member) => ({
      memberId: member.id,
      instanceId: member.instanceId,
      metadata: member.metadataFor(protocolName) ?? NO_BYTES,
    }));
    return { memberId: id, generation, protocolType, protocolName, leaderId, skipAssignment: false, members };
  }

  private syncedFor({ assignment }: ClassicMember): Synced {
    return { protocolType: this.protocolType, protocolName: this.protocolName, assignment };
  }
}

function rebalancing(): GroupError {
  return new GroupError('rebalanceInProgress', 'the group is rebalancing');
}

function identityOf({ id, instanceId, profile }: ClassicMember): Omit<MemberOutline, 'assignment'> {
  return { memberId: id, instanceId, clientId: profile.clientId, clientHost: profile.clientHost };
}

function haveSameTopics({ topics: a }: Subscribed, { topics: b }: Subscribed): boolean {
  return a.size === b.size && [...a].every((topic) => b.has(topic));
}
