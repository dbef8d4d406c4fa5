import type { Property } from '@varve/protocol/pulsar';
import { deferred, KiB, MiB, toError } from '@varve/runtime';
import {
  AckPolicy,
  type ConsumerConfig,
  createInbox,
  DeliverPolicy,
  type JetStreamManager,
  type Msg,
  type NatsConnection,
  nanos,
  RetentionPolicy,
  type StreamState,
} from 'nats';
import type { DefinitionOf } from '../definition.ts';
import type { Arrival, SourceLink } from '../far-side.ts';
import { Endpoint, PATIENCE_MS } from './endpoint.ts';
import { connectToNats, managerOf, refusalCodeOf } from './nats-connection.ts';

type Definition = DefinitionOf<'jetstream-source'>;

const PULL_MESSAGES = 4000;
const PULL_BYTES = 4 * MiB;
const PULL_WAIT_MS = 1000;
const CONSUMER_LIFE_MS = 60_000;
const NO_SUCH_MESSAGE = 10037;
const NANOS_PER_MS = 1_000_000n;
/** No more messages, none in time, or no room for the next. */
const END_OF_PULL = [404, 408, 409];

/** The last message that was read. */
interface Place {
  readonly streamSequence: number;
  readonly nanos: bigint;
  /** Its time, raised if need be to pass the one before. A stream's own numbers begin again if it loses messages. */
  readonly sequence: bigint;
}

/** Reads a stream through a consumer of its own that takes no acknowledgements, so messages come once and in order. */
export class JetStreamSource implements SourceLink {
  private deliveryCount = 0;

  /** @param seenNanos the first messages, up to this time, have been read already */
  private constructor(
    private readonly endpoint: Endpoint,
    private readonly connection: NatsConnection,
    private readonly definition: Definition,
    private readonly consumer: string,
    private place: Place,
    private seenNanos: bigint,
  ) {}

  static open(
    definition: Definition,
    bookmark: string | undefined,
    signal: AbortSignal,
  ): Promise<SourceLink> {
    const endpoint = new Endpoint('NATS', definition.url);
    return endpoint.naming(async () => {
      const { stream, subject, start } = definition;
      const connection = await connectToNats(endpoint, definition, signal);
      const manager = await managerOf(connection);
      const { config, state } = await manager.streams.info(stream);
      if (config.retention !== RetentionPolicy.Limits)
        throw new Error(`the stream has ${config.retention} retention, and a connector needs limits`);
      const place = bookmark === undefined ? firstPlaceIn(state, start) : parseBookmark(bookmark);
      const isIntact = await stillHas(manager, stream, place);
      const beginning: Partial<ConsumerConfig> = isIntact
        ? { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: place.streamSequence + 1 }
        : {
            deliver_policy: DeliverPolicy.StartTime,
            opt_start_time: new Date(millisOf(place.nanos)).toISOString(),
          };
      const { name } = await manager.consumers.add(stream, {
        ...beginning,
        ...(subject && { filter_subject: subject }),
        ack_policy: AckPolicy.None,
        inactive_threshold: nanos(CONSUMER_LIFE_MS),
        mem_storage: true,
        num_replicas: 1,
      });
      return new JetStreamSource(endpoint, connection, definition, name, place, isIntact ? 0n : place.nanos);
    });
  }

  get bookmark(): string {
    const { streamSequence, nanos, sequence } = this.place;
    return `${streamSequence} ${nanos} ${sequence}`;
  }

  read(): Promise<Arrival[]> {
    return this.endpoint.naming(async () =>
      (await this.pull()).flatMap((message) => this.take(message) ?? []),
    );
  }

  /** The library's own fetch waits until it is full, and takes only 100 messages if it is bounded in bytes. */
  private async pull(): Promise<Msg[]> {
    const { connection } = this;
    const messages: Msg[] = [];
    const ended = deferred();
    // Nobody awaits it if the request cannot be sent.
    ended.promise.catch(() => {});
    const inbox = createInbox();
    const subscription = connection.subscribe(inbox, {
      callback(error, message): void {
        if (error) ended.reject(error);
        else if (!message.reply) endWith(message);
        else if (messages.push(message) === PULL_MESSAGES) ended.resolve();
      },
    });
    function endWith({ headers }: Msg): void {
      const { code = 0, description = '' } = headers ?? {};
      const isEnd = END_OF_PULL.includes(code) && (code !== 409 || messages.length > 0);
      if (isEnd) ended.resolve();
      else ended.reject(new Error(`the consumer cannot be read: ${code} ${description}`));
    }
    // A pull whose bytes come out even is not said to have ended.
    const giveUp = (): void =>
      messages.length > 0 ? ended.resolve() : ended.reject(new Error('it does not answer'));
    const timer = setTimeout(giveUp, PULL_WAIT_MS + PATIENCE_MS);
    void subscription.closed.then(() => ended.reject(new Error('the connection was lost')));
    try {
      const maxBytes = Math.max(PULL_BYTES, (connection.info?.max_payload ?? 0) + 64 * KiB);
      const request = {
        batch: PULL_MESSAGES,
        max_bytes: maxBytes,
        no_wait: true,
        expires: nanos(PULL_WAIT_MS),
      };
      const subject = `$JS.API.CONSUMER.MSG.NEXT.${this.definition.stream}.${this.consumer}`;
      connection.publish(subject, JSON.stringify(request), { reply: inbox });
      await ended.promise;
      return messages;
    } finally {
      clearTimeout(timer);
      subscription.unsubscribe();
    }
  }

  private take(message: Msg): Arrival | undefined {
    const { streamSequence, delivery, nanos } = stampsIn(message.reply as string);
    if (delivery !== ++this.deliveryCount) throw new Error('a message was dropped on its way here');
    if (nanos <= this.seenNanos) return undefined;
    this.seenNanos = 0n;
    const sequence = nanos > this.place.sequence ? nanos : this.place.sequence + 1n;
    this.place = { streamSequence, nanos, sequence };
    const { subject, data } = message;
    const { stream, keyHeader } = this.definition;
    const { properties, problem } = propertiesOf(message);
    const key = keyHeader === undefined ? subject : properties.find((each) => each.key === keyHeader)?.value;
    if (keyHeader !== undefined) properties.push({ key: 'nats.subject', value: subject });
    return {
      key: key === undefined ? null : Buffer.from(key),
      value: Buffer.from(data.buffer, data.byteOffset, data.length),
      properties,
      problem,
      eventTime: millisOf(nanos),
      sequence,
      origin: `${stream} ${streamSequence}`,
    };
  }
}

/** The server stores headers that the library refuses to read. */
function propertiesOf(message: Msg): { properties: Property[]; problem?: string } {
  try {
    const headers = [...(message.headers ?? [])];
    return { properties: headers.flatMap(([key, values]) => values.map((value) => ({ key, value }))) };
  } catch (error) {
    return { properties: [], problem: `its headers cannot be read: ${toError(error).message}` };
  }
}

function firstPlaceIn({ last_seq, last_ts }: StreamState, start: Definition['start']): Place {
  if (start === 'earliest' || last_seq === 0) return { streamSequence: 0, nanos: 0n, sequence: 0n };
  const millis = BigInt(Math.max(Date.parse(last_ts), 0));
  const fraction = /\.\d{3}(\d*)/.exec(last_ts)?.[1] ?? '';
  return {
    streamSequence: last_seq,
    nanos: millis * NANOS_PER_MS + BigInt(fraction.padEnd(6, '0')),
    sequence: 0n,
  };
}

/** Unless the stream still has that message under that number, its numbers may have begun again. */
async function stillHas(
  manager: JetStreamManager,
  stream: string,
  { streamSequence, nanos }: Place,
): Promise<boolean> {
  if (streamSequence === 0) return true;
  try {
    const { time } = await manager.streams.getMessage(stream, { seq: streamSequence });
    return time.getTime() === millisOf(nanos);
  } catch (error) {
    if (refusalCodeOf(error) === NO_SUCH_MESSAGE) return false;
    throw error;
  }
}

/** From the subject that a message would be acknowledged at. The library's own reading rounds the time. */
function stampsIn(reply: string): { streamSequence: number; delivery: number; nanos: bigint } {
  const tokens = reply.split('.');
  // The longer form has a domain and an account after $JS.ACK.
  const at = tokens.length === 9 ? 5 : 7;
  return {
    streamSequence: Number(tokens[at]),
    delivery: Number(tokens[at + 1]),
    nanos: BigInt(tokens[at + 2] ?? ''),
  };
}

function parseBookmark(bookmark: string): Place {
  const [streamSequence = 0n, nanos = 0n, sequence = 0n] = bookmark.split(' ').map(BigInt);
  return { streamSequence: Number(streamSequence), nanos, sequence };
}

function millisOf(nanos: bigint): number {
  return Number(nanos / NANOS_PER_MS);
}
