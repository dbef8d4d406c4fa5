import type { Records, Watch } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { describeRefusal, type Need } from './rights.ts';
import { Rulebook } from './rulebook.ts';
import { type CredentialFault, type Identity, MAX_TOKEN_BYTES, type TokenVerifier } from './tokens.ts';

const ANONYMOUS: Identity = { role: 'anonymous', expiresAt: Number.POSITIVE_INFINITY };
const NO_WATCH: Watch = { cancel: () => {} };

export interface AccessPolicy {
  readonly verifier: TokenVerifier;
  readonly superUsers: readonly string[];
  /** They may read the metrics, which name every tenant's topics. */
  readonly monitors: readonly string[];
}

export interface Caller {
  readonly role: string;
  readonly address: string;
}

/** The one place that decides who a client is and what it may do, for every front end. With no policy, anything. */
export class Access {
  private readonly rulebook: Rulebook;
  private policy: AccessPolicy | undefined;

  constructor(
    private readonly runtime: Runtime,
    records: Records,
  ) {
    this.rulebook = new Rulebook(records, runtime.logger);
  }

  get isEnforced(): boolean {
    return this.policy !== undefined;
  }

  get keyFaults(): readonly CredentialFault[] {
    return this.policy?.verifier.faults ?? [];
  }

  /** To be called before any front end listens. */
  enforce(policy: AccessPolicy): void {
    this.policy = policy;
  }

  async identify(token: string | undefined): Promise<Identity> {
    if (!this.policy) return ANONYMOUS;
    if (!token) throw new BrokerError('NOT_AUTHENTICATED', 'this broker needs a token, and none was given');
    if (token.length <= MAX_TOKEN_BYTES) return this.policy.verifier.verify(token);
    throw new BrokerError('NOT_AUTHENTICATED', `a token has at most ${MAX_TOKEN_BYTES} bytes`);
  }

  onKeysChanged(listener: () => void): Watch {
    return this.policy?.verifier.onKeysChanged(listener) ?? NO_WATCH;
  }

  /** Rejects with `NOT_HERE` if the answer is in the metadata store, and that is out of reach. */
  async allows(role: string, need: Need): Promise<boolean> {
    if (this.isUnbounded(role)) return true;
    if ('place' in need) return this.rulebook.allows(role, need);
    if (need.right === 'monitor') return this.policy?.monitors.includes(role) === true;
    return need.right === 'signed-in';
  }

  async require(role: string, need: Need): Promise<void> {
    if (!(await this.allows(role, need)))
      throw new BrokerError('NOT_AUTHORIZED', describeRefusal(role, need));
  }

  /** Like `require`, for what outlasts a request: `withdrawn` is called, once, if the role loses the right. */
  async hold(role: string, need: Need, withdrawn: () => void): Promise<Watch> {
    await this.require(role, need);
    if (this.isUnbounded(role) || !('place' in need)) return NO_WATCH;
    let isHeld = true;
    const recheck = async (): Promise<void> => {
      const isAllowed = await this.allows(role, need).catch(() => false);
      if (isAllowed || !isHeld) return;
      cancel();
      withdrawn();
    };
    const watch = this.rulebook.watch(role, need, () => void recheck());
    const cancel = (): void => {
      isHeld = false;
      watch.cancel();
    };
    // The right may have gone between the check and the watch.
    void recheck();
    return { cancel };
  }

  /** Puts on record who is about to change or destroy something. */
  audit(caller: Caller, action: string, details: object = {}): void {
    const { role, address } = caller;
    this.runtime.logger.audit({ role, address, ...details }, action);
  }

  private isUnbounded(role: string): boolean {
    return this.policy?.superUsers.includes(role) ?? true;
  }
}
