import {
  APIS,
  type ApiName,
  decodeRequest,
  ERRORS,
  encodeResponse,
  type OutgoingResponse,
  type Request,
  type UnsupportedRequest,
} from '@varve/protocol/kafka';
import { type Connection, FormatError, KiB, MiB, type Runtime } from '@varve/runtime';
import type { Lobby } from '../access/lobby.ts';
import type { Broker } from '../broker.ts';
import type { MemoryBudget } from '../limits/memory-budget.ts';
import { zoneIn } from '../zones.ts';
import type { Call, Handler } from './call.ts';
import { Fetcher } from './fetching/fetcher.ts';
import { HANDLERS } from './handlers.ts';
import { ELEMENT_BYTES, type Holdings } from './holdings.ts';
import { Producers } from './producing/producers.ts';
import { SignIn } from './sign-in.ts';
import { Wire } from './wire.ts';

/** Any but Produce may wait for minutes, and holds its frame meanwhile. */
const MAX_WAITING_REQUEST_BYTES = 16 * MiB;
const PRODUCE_OVERHEAD_BYTES = KiB;

const API_KEYS = Object.values(APIS)
  .map(({ key, minVersion, maxVersion }) => ({ apiKey: key, minVersion, maxVersion }))
  .sort((a, b) => a.apiKey - b.apiKey);

export interface SessionContext {
  readonly runtime: Runtime;
  readonly broker: Broker;
  readonly budget: MemoryBudget;
  readonly holdings: Holdings;
  readonly lobby: Lobby<Wire>;
  readonly maxMessageBytes: number;
  readonly nodeOf: Call['nodeOf'];
}

/** One Kafka connection. Produce requests overlap; any other is served alone. Responses keep their order. */
export class Session {
  readonly wire: Wire;
  private readonly signIn: SignIn;
  private readonly producers: Producers;
  private readonly fetcher: Fetcher;
  /** Resolves when every Produce so far has been answered. */
  private produced: Promise<void> = Promise.resolve();
  private isTakingUnacked = false;

  constructor(
    private readonly context: SessionContext,
    connection: Connection,
    closed: () => void,
  ) {
    const { runtime, budget, holdings, maxMessageBytes } = context;
    this.wire = new Wire(runtime, connection, budget, holdings, {
      frame: (frame) => this.handle(frame),
      isPublishing: () => this.producers.areActive,
      abandoned: () => {
        this.fetcher.stop();
        return this.isTakingUnacked;
      },
      closed: () => {
        this.signIn.end();
        this.producers.links.closeAll();
        this.fetcher.stop();
        closed();
      },
    });
    this.signIn = new SignIn(context, this.wire);
    this.producers = new Producers(runtime.clock, this.wire, maxMessageBytes);
    this.fetcher = new Fetcher(runtime.clock, holdings);
  }

  /** To be called every few seconds. */
  sweep(): void {
    // What is let go during an outage could not be loaded again.
    if (!this.context.broker.isCutOff) {
      this.producers.links.closeIdle();
      this.fetcher.links.closeIdle();
    }
    this.wire.closeIfIdle();
  }

  private async handle(frame: Buffer): Promise<void> {
    if (this.signIn.awaitsBareToken) return this.signIn.takeBareToken(frame);
    const request = decodeRequest(frame);
    const isUnacked = request.api === 'produce' && request.body.acks === 0;
    // A client that wanted an answer and got none will ask again.
    if (this.wire.isAbandoned && !isUnacked) return;
    if (request.api === 'produce') return this.produce(request, frame);
    if (request.api === undefined) return this.produced.then(() => this.refuseUnsupported(request));
    if (frame.length > MAX_WAITING_REQUEST_BYTES) {
      throw new FormatError('TOO_LARGE', `${request.api} has over ${MAX_WAITING_REQUEST_BYTES} bytes`);
    }
    await this.context.holdings.hold(frame.length, request.elementCount, async () => {
      await this.produced;
      this.wire.send(encodeResponse<ApiName>(request, await this.answer(request)));
    });
    this.signIn.closeIfRefused();
  }

  private async answer(request: Exclude<Request, { api: 'produce' }>): Promise<OutgoingResponse<ApiName>> {
    if (request.api === 'apiVersions') return { apiKeys: API_KEYS };
    if (request.api === 'saslHandshake') return this.signIn.begin(request.body, request.version);
    if (request.api === 'saslAuthenticate') return this.signIn.authenticate(request.body);
    const call = await this.callOf(request);
    if (request.api === 'fetch') return this.fetcher.fetch(request.body, call);
    return (HANDLERS[request.api] as Handler<ApiName>)(request.body, call);
  }

  private async produce(request: Extract<Request, { api: 'produce' }>, frame: Buffer): Promise<void> {
    const cost = frame.length + PRODUCE_OVERHEAD_BYTES;
    this.isTakingUnacked = request.body.acks === 0;
    const call = await this.callOf(request);
    const { response } = await this.producers.accept(request.body, call, () =>
      this.wire.waitToPublish(cost + request.elementCount * ELEMENT_BYTES),
    );
    this.isTakingUnacked = false;
    this.wire.intake.accepted(cost);
    const respond = ([body]: [OutgoingResponse<'produce'>, unknown]): void => {
      if (request.body.acks === 0) this.closeIfFailed(body);
      else this.wire.send(encodeResponse(request, body));
      this.context.runtime.buffers.giveBack(frame);
    };
    this.produced = Promise.all([response, this.produced])
      .then(respond)
      .catch((error: unknown) => this.wire.fail(error))
      .finally(() => this.wire.intake.answered(cost));
  }

  /** A producer that wants no response has no other way to hear of an error. */
  private closeIfFailed({ topics }: OutgoingResponse<'produce'>): void {
    const failure = topics.flatMap(({ partitions }) => partitions).find(({ errorCode }) => errorCode);
    if (failure) this.wire.close(`a produce with acks=0 failed: ${failure.errorMessage}`);
  }

  private async callOf({ api, version, clientId }: Request): Promise<Call> {
    const { runtime, broker, nodeOf } = this.context;
    await this.signIn.require(api);
    const { visit, namespace } = this.signIn;
    const id = clientId ?? '';
    return { runtime, broker, visit, namespace, version, clientId: id, zone: zoneIn(id), nodeOf };
  }

  /** Only ApiVersions has an answer whose layout both sides are sure of. */
  private refuseUnsupported({ key, version, correlationId }: UnsupportedRequest): void {
    if (key !== APIS.apiVersions.key) {
      this.wire.close(`it sent version ${version} of API ${key}, which Varve does not offer`);
      return;
    }
    const apiKeys = API_KEYS.filter(({ apiKey }) => apiKey === key);
    const call = { api: 'apiVersions', version: 0, correlationId } as const;
    this.wire.send(encodeResponse(call, { errorCode: ERRORS.unsupportedVersion, apiKeys }));
  }
}
