import { type Clock, type Deferred, deferred } from '@varve/runtime';
import { Alarm } from '../alarm.ts';
import { GroupError } from '../group-error.ts';
import type { Subscribed } from '../membership.ts';
import type { StoredClassicMember } from '../stored-forms.ts';
import { type Joined, type Profile, type Synced, subscriptionOf } from './requests.ts';

export const NO_BYTES: Buffer = Buffer.alloc(0);

/** A request that waits for the other members. A second from the same member takes the place of the first. */
class Held<Answer> {
  private waiting: Deferred<Answer> | undefined;

  /** @param changed is called when it begins or ceases to wait */
  constructor(private readonly changed: () => void) {}

  get isWaiting(): boolean {
    return this.waiting !== undefined;
  }

  hold(): Promise<Answer> {
    this.waiting?.reject(new GroupError('rebalanceInProgress', 'the member has asked again'));
    this.waiting = deferred();
    this.changed();
    return this.waiting.promise;
  }

  answer(answer: Answer): void {
    this.release()?.resolve(answer);
  }

  refuse(error: Error): void {
    this.release()?.reject(error);
  }

  private release(): Deferred<Answer> | undefined {
    const { waiting } = this;
    this.waiting = undefined;
    if (waiting) this.changed();
    return waiting;
  }
}

export interface MemberHome {
  readonly clock: Clock;
  readonly protocolType: string;
  expired(member: ClassicMember): void;
}

export class ClassicMember {
  readonly join = new Held<Joined>(() => this.touch());
  readonly sync = new Held<Synced>(() => this.touch());
  assignment = NO_BYTES;
  /** In this generation. */
  hasSynced = false;
  profile: Profile;
  subscribed: Subscribed;
  private readonly session: Alarm;

  constructor(
    private readonly home: MemberHome,
    readonly id: string,
    profile: Profile,
  ) {
    this.session = new Alarm(home.clock);
    this.profile = copyOf(profile);
    this.subscribed = subscriptionOf(home.protocolType, profile.protocols);
    this.touch();
  }

  static restore(home: MemberHome, id: string, stored: StoredClassicMember): ClassicMember {
    const protocols = stored.protocols.map(({ name, metadata }) => ({
      name,
      metadata: Buffer.from(metadata, 'base64'),
    }));
    const member = new ClassicMember(home, id, { ...stored, protocols });
    member.assignment = Buffer.from(stored.assignment, 'base64');
    return member;
  }

  get instanceId(): string | null {
    return this.profile.instanceId;
  }

  get stored(): StoredClassicMember {
    return storedFormOf(this.profile, this.assignment);
  }

  update(profile: Profile): void {
    this.profile = copyOf({ ...profile, instanceId: this.instanceId });
    this.subscribed = subscriptionOf(this.home.protocolType, profile.protocols);
  }

  metadataFor(protocolName: string | null): Buffer | undefined {
    return this.profile.protocols.find(({ name }) => name === protocolName)?.metadata;
  }

  hasProtocolsOf({ protocols }: Profile): boolean {
    const own = this.profile.protocols;
    const isAlike = protocols.every(
      ({ name, metadata }, index) => own[index]?.name === name && own[index].metadata.equals(metadata),
    );
    return isAlike && own.length === protocols.length;
  }

  /** Starts its session afresh. A member that is kept waiting cannot send heartbeats, so it has none to lose. */
  touch(): void {
    if (this.join.isWaiting || this.sync.isWaiting) this.session.cancel();
    else this.session.set(this.profile.sessionTimeoutMs, () => this.home.expired(this));
  }

  dismiss(cause: Error): void {
    this.join.refuse(cause);
    this.sync.refuse(cause);
    this.session.cancel();
  }
}

export function storedFormOf(profile: Profile, assignment: Buffer): StoredClassicMember {
  const { instanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs } = profile;
  const protocols = profile.protocols.map(({ name, metadata }) => ({
    name,
    metadata: metadata.toString('base64'),
  }));
  return {
    instanceId,
    clientId,
    clientHost,
    sessionTimeoutMs,
    rebalanceTimeoutMs,
    protocols,
    assignment: assignment.toString('base64'),
  };
}

/** A request's bytes share memory with all that was read along with it. */
function copyOf(profile: Profile): Profile {
  const { instanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs } = profile;
  const protocols = profile.protocols.map(({ name, metadata }) => ({
    name,
    metadata: Buffer.from(metadata),
  }));
  return { instanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, protocols };
}
