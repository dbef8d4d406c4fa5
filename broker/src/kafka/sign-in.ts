import { type ApiName, ERRORS, type OutgoingResponse, type RequestOf } from '@varve/protocol/kafka';
import { FRAME_PREFIX_BYTES, hasCode, type Timer, toError } from '@varve/runtime';
import type { Visit } from '../access/visit.ts';
import { BrokerError } from '../broker-error.ts';
import { DEFAULT_NAMESPACE, formatNamespaceName, type NamespaceName, quote } from '../catalog/names.ts';
import { type Credentials, MECHANISMS } from './sasl-messages.ts';
import type { SessionContext } from './session.ts';
import type { Wire } from './wire.ts';

const SIGN_IN_TIMEOUT_MS = 10_000;
const NO_BYTES = Buffer.alloc(0);
const EMPTY_FRAME = Buffer.alloc(FRAME_PREFIX_BYTES);

/** How a Kafka connection says whose it is and which namespace it wants, and how it renews its token. */
export class SignIn {
  readonly visit: Visit;
  namespace: NamespaceName = DEFAULT_NAMESPACE;
  /** After version 0 of the handshake, the next frame is the mechanism's message, with nothing around it. */
  awaitsBareToken = false;
  private readonly deadline: Timer | undefined;
  /** Between a handshake and its message. */
  private mechanism: ((message: string) => Credentials) | undefined;
  private isDone = false;
  private refusal: string | undefined;

  constructor(
    private readonly context: SessionContext,
    private readonly wire: Wire,
  ) {
    const { runtime, broker, lobby } = context;
    this.visit = broker.receive({
      address: wire.address,
      // The client has been told its session's lifetime, and renews it unasked.
      challenge: () => {},
      expel: (reason) => wire.close(reason.message),
    });
    if (broker.access.isEnforced) {
      this.deadline = runtime.clock.after(SIGN_IN_TIMEOUT_MS, () => wire.close('it did not sign in'));
      lobby.enter(wire, (reason) => wire.close(reason));
    } else {
      wire.allowLargeFrames();
    }
  }

  /** Where no token is needed, a connection may begin with any request. */
  async require(api: ApiName): Promise<void> {
    if (this.isDone) return;
    if (this.context.broker.access.isEnforced) {
      throw new BrokerError('NOT_ALLOWED', `it sent ${api} before signing in; this broker needs SASL`);
    }
    await this.signIn({ token: '', namespace: DEFAULT_NAMESPACE });
  }

  begin({ mechanism }: RequestOf<'saslHandshake'>, version: number): OutgoingResponse<'saslHandshake'> {
    const mechanisms = Object.keys(MECHANISMS);
    if (!mechanisms.includes(mechanism)) {
      this.refusal = `it asked for the SASL mechanism ${quote(mechanism.slice(0, 20))}`;
      return { errorCode: ERRORS.unsupportedSaslMechanism, mechanisms };
    }
    this.mechanism = MECHANISMS[mechanism];
    this.awaitsBareToken = version === 0;
    return { mechanisms };
  }

  async authenticate({
    authBytes,
  }: RequestOf<'saslAuthenticate'>): Promise<OutgoingResponse<'saslAuthenticate'>> {
    const errorCode = this.mechanism ? ERRORS.saslAuthenticationFailed : ERRORS.illegalSaslState;
    await this.take(authBytes);
    if (this.refusal) return { errorCode, errorMessage: this.refusal, authBytes: NO_BYTES };
    const leftMs = Math.floor(this.visit.expiresAt - this.context.runtime.clock.now());
    return { authBytes: NO_BYTES, sessionLifetimeMs: Number.isSafeInteger(leftMs) ? Math.max(1, leftMs) : 0 };
  }

  async takeBareToken(message: Buffer): Promise<void> {
    this.awaitsBareToken = false;
    await this.take(message);
    if (!this.refusal) this.wire.send([EMPTY_FRAME]);
    this.closeIfRefused();
  }

  /** To be called once the response has been sent. */
  closeIfRefused(): void {
    if (this.refusal) this.wire.close(this.refusal);
  }

  end(): void {
    this.leaveLobby();
    this.visit.end();
  }

  private async take(message: Buffer): Promise<void> {
    const { mechanism } = this;
    this.mechanism = undefined;
    try {
      if (!mechanism) throw new BrokerError('NOT_AUTHENTICATED', 'SaslHandshake must come first');
      await this.signIn(mechanism(message.toString()));
    } catch (error) {
      // Clients give up for good on a refusal, so keys that cannot be had just now only close the connection.
      if (!hasCode(error, 'NOT_AUTHENTICATED', 'TOO_MANY_CONNECTIONS')) throw error;
      this.refusal = toError(error).message;
    }
  }

  private async signIn({ token, namespace }: Credentials): Promise<void> {
    if (this.isDone && formatNamespaceName(namespace) !== formatNamespaceName(this.namespace)) {
      throw new BrokerError('NOT_AUTHENTICATED', 'a connection cannot change its namespace');
    }
    await this.visit.signIn(token);
    if (!this.wire.isOpen) throw new BrokerError('NOT_HERE', 'the connection has closed');
    this.namespace = namespace;
    this.isDone = true;
    this.leaveLobby();
    this.wire.allowLargeFrames();
  }

  private leaveLobby(): void {
    this.deadline?.cancel();
    this.context.lobby.leave(this.wire);
  }
}
