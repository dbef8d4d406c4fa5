import type { Clock } from '@varve/runtime';
import { Alarm } from '../alarm.ts';
import { GroupError } from '../group-error.ts';
import type { Subscribed } from '../membership.ts';
import type { StoredConsumerMember } from '../stored-forms.ts';
import { type AssignableTopic, type PartitionId, topicIdOf } from './partitions.ts';
import { AWAY, type Heartbeat, JOINING } from './requests.ts';

/** What a member says of itself. */
export type Profile = Omit<
  StoredConsumerMember,
  'epoch' | 'previousEpoch' | 'target' | 'assigned' | 'revoking'
>;

export function profileAfter(heartbeat: Heartbeat, before: Profile | undefined): Profile {
  const { clientId, clientHost, topicNames } = heartbeat;
  return {
    instanceId: before ? before.instanceId : heartbeat.instanceId,
    clientId,
    clientHost,
    rackId: heartbeat.rackId ?? before?.rackId ?? null,
    rebalanceTimeoutMs: heartbeat.rebalanceTimeoutMs ?? before?.rebalanceTimeoutMs ?? 0,
    topicNames: topicNames ? [...new Set(topicNames)].sort() : (before?.topicNames ?? []),
    pattern: (heartbeat.pattern ?? before?.pattern) || null,
    assignor: heartbeat.assignor ?? before?.assignor ?? null,
  };
}

export function newcomer(profile: Profile): StoredConsumerMember {
  return { ...profile, epoch: JOINING, previousEpoch: JOINING, target: [], assigned: [], revoking: [] };
}

/** Invariant: no partition is `assigned` to or `revoking` at two members of a group. */
export class ConsumerMember {
  profile: Profile;
  epoch: number;
  /** What the assignor wants it to have. */
  target: ReadonlySet<PartitionId>;
  /** What it has been told that it has, each with the epoch at which it got it. */
  readonly assigned: Map<PartitionId, number>;
  /** What it has been told to give up, and may still be reading. */
  readonly revoking: Map<PartitionId, number>;
  readonly session: Alarm;
  readonly revocation: Alarm;
  private previousEpoch: number;

  constructor(
    clock: Clock,
    readonly id: string,
    { epoch, previousEpoch, target, assigned, revoking, ...profile }: StoredConsumerMember,
  ) {
    this.profile = profile;
    this.epoch = epoch;
    this.previousEpoch = previousEpoch;
    this.target = new Set(target);
    this.assigned = new Map(assigned);
    this.revoking = new Map(revoking);
    this.session = new Alarm(clock);
    this.revocation = new Alarm(clock);
  }

  get instanceId(): string | null {
    return this.profile.instanceId;
  }

  get subscribed(): Subscribed {
    return { topics: new Set(this.profile.topicNames), isOpenEnded: this.profile.pattern !== null };
  }

  get held(): PartitionId[] {
    return [...this.assigned.keys(), ...this.revoking.keys()];
  }

  get stored(): StoredConsumerMember {
    const { profile, epoch, previousEpoch } = this;
    return {
      ...profile,
      epoch,
      previousEpoch,
      target: [...this.target],
      assigned: [...this.assigned],
      revoking: [...this.revoking],
    };
  }

  /** At the target's epoch it has nothing else, so the count tells whether it has it all. */
  hasReached(targetEpoch: number): boolean {
    return this.epoch === targetEpoch && this.assigned.size === this.target.size;
  }

  /** The epoch before is good for one that missed the answer which raised it, if it claims nothing else's. */
  checkEpoch({ epoch, owned }: Heartbeat): void {
    if (epoch === JOINING || epoch === this.epoch) return;
    const claimsOnlyItsOwn = owned !== null && [...owned].every((partition) => this.holds(partition));
    if (this.epoch !== AWAY && epoch === this.previousEpoch && claimsOnlyItsOwn) return;
    const remedy = 'give up all partitions and join again';
    throw new GroupError('fencedMemberEpoch', `the member's epoch is ${this.epoch}, not ${epoch}; ${remedy}`);
  }

  /** A commit may cross with a rise in the epoch, and is good if the partition has been the member's all along. */
  hasHeldSince(partition: PartitionId, epoch: number): boolean {
    const since = this.assigned.get(partition) ?? this.revoking.get(partition);
    return since !== undefined && since <= epoch && epoch <= this.epoch;
  }

  /**
   * Takes a step towards its target: first it gives up what is not in it, and only then does its epoch rise, and it
   * gets what nobody else holds. Returns whether anything has changed.
   * @param owned what it says that it has, if it says
   * @param taken what any member holds, which this keeps up to date
   */
  reconcile(targetEpoch: number, owned: Heartbeat['owned'], taken: Set<PartitionId>): boolean {
    const mayOwnRevoked = (): boolean => [...this.revoking.keys()].some((each) => owned?.has(each) ?? true);
    if (this.hasReached(targetEpoch) || mayOwnRevoked()) return false;
    const wasRevoking = this.revoking.size > 0;
    this.finishRevoking(taken);
    for (const [partition, since] of this.assigned) {
      if (this.target.has(partition)) continue;
      this.assigned.delete(partition);
      this.revoking.set(partition, since);
    }
    if (mayOwnRevoked()) return true;
    this.finishRevoking(taken);

    const free = [...this.target].filter((partition) => !taken.has(partition));
    for (const partition of free) {
      this.assigned.set(partition, targetEpoch);
      taken.add(partition);
    }
    if (this.epoch === targetEpoch) return wasRevoking || free.length > 0;
    this.previousEpoch = this.epoch;
    this.epoch = targetEpoch;
    return true;
  }

  /**
   * While it is giving partitions up it takes no step towards a new target, and yet it must not be told to keep
   * those of a topic that it no longer wants. Returns whether it had any.
   */
  revokeUnsubscribed(topics: readonly AssignableTopic[]): boolean {
    const { topics: names, isOpenEnded } = this.subscribed;
    if (this.revoking.size === 0 || isOpenEnded) return false;
    const wanted = new Set(topics.filter(({ topic }) => names.has(topic)).map(({ id }) => id));
    const unwanted = [...this.assigned].filter(([partition]) => !wanted.has(topicIdOf(partition)));
    for (const [partition, since] of unwanted) {
      this.assigned.delete(partition);
      this.revoking.set(partition, since);
    }
    return unwanted.length > 0;
  }

  finishRevoking(taken: Set<PartitionId>): void {
    for (const partition of this.revoking.keys()) taken.delete(partition);
    this.revoking.clear();
    this.revocation.cancel();
  }

  cancelAlarms(): void {
    this.session.cancel();
    this.revocation.cancel();
  }

  private holds(partition: PartitionId): boolean {
    return this.assigned.has(partition) || this.revoking.has(partition);
  }
}
