import {
  ErrorCode,
  type JetStreamClient,
  type JetStreamManager,
  type NatsConnection,
  type NatsError,
} from 'nats';
import { type DefinitionOf, KEY_PLACEHOLDER } from '../definition.ts';
import type { Departure, Rejection, SinkLink } from '../far-side.ts';
import { answerTo, Endpoint, PATIENCE_MS } from './endpoint.ts';
import { connectToNats, managerOf, refusalCodeOf } from './nats-connection.ts';
import { headersFor, isCovered, subjectFor, Unsendable } from './nats-message.ts';

type Definition = DefinitionOf<'jetstream-sink'>;

/** The message, or its headers, are over the stream's limit. */
const TOO_LARGE = [10054, 10097];
const NOTHING = Buffer.alloc(0);

/** Publishes each record with an id of its own, by which the stream drops a repeat. */
export class JetStreamSink implements SinkLink {
  private readonly jetStream: JetStreamClient;
  /** Set once this write has asked for the subjects again. */
  private rereading: Promise<void> | undefined;

  /** @param subjects those that the stream takes */
  private constructor(
    private readonly endpoint: Endpoint,
    private readonly connection: NatsConnection,
    private readonly manager: JetStreamManager,
    private readonly definition: Definition,
    private readonly lane: string,
    private subjects: readonly string[],
  ) {
    this.jetStream = connection.jetstream({ timeout: PATIENCE_MS });
  }

  static open(definition: Definition, lane: string, signal: AbortSignal): Promise<SinkLink> {
    const endpoint = new Endpoint('NATS', definition.url);
    return endpoint.naming(async () => {
      const { stream, subject } = definition;
      const connection = await connectToNats(endpoint, definition, signal);
      const manager = await managerOf(connection);
      const subjects = await subjectsOf(manager, stream);
      if (!subject.includes(KEY_PLACEHOLDER) && !isCovered(subject, subjects))
        throw new Error(`the stream ${stream} does not take the subject ${subject}`);
      return new JetStreamSink(endpoint, connection, manager, definition, lane, subjects);
    });
  }

  /** The stream may refuse one message and take the next, so each key has only one in flight. */
  write(departures: readonly Departure[]): Promise<Rejection[]> {
    return this.endpoint.naming(async () => {
      // The library never settles a ping whose connection is lost.
      if (departures.length === 0) await answerTo(this.connection.flush());
      this.rereading = undefined;
      const rejections: Rejection[] = [];
      const send = async (departure: Departure): Promise<void> => {
        const reason = await this.publish(departure);
        if (reason) rejections.push({ departure, reason });
      };
      const lastOfKey = new Map<string, Promise<void>>();
      const sends = departures.map((departure) => {
        const key = departure.key?.toString('latin1');
        const before = key === undefined ? undefined : lastOfKey.get(key);
        const sent = before ? before.then(() => send(departure)) : send(departure);
        if (key !== undefined) lastOfKey.set(key, sent);
        return sent;
      });
      await Promise.all(sends);
      return rejections.sort((one, other) => one.departure.offset - other.departure.offset);
    });
  }

  /** Resolves to why it can never be published, if it cannot. */
  private async publish(departure: Departure): Promise<string | undefined> {
    const { stream, subject: template } = this.definition;
    try {
      const subject = subjectFor(template, departure.key);
      if (subject !== template && !isCovered(subject, this.subjects) && !(await this.isCoveredNow(subject)))
        return `the stream does not take the subject ${subject}`;
      const options = {
        msgID: `${this.lane}-${departure.offset}`,
        headers: headersFor(departure),
        expect: { streamName: stream },
      };
      await this.jetStream.publish(subject, departure.value ?? NOTHING, options);
      return undefined;
    } catch (error) {
      if (error instanceof Unsendable) return error.message;
      if ((error as NatsError).code === ErrorCode.MaxPayloadExceeded)
        return "it is over the server's max_payload";
      if (TOO_LARGE.includes(refusalCodeOf(error) ?? 0)) return "it is over the stream's limit on a message";
      throw explained(error as NatsError);
    }
  }

  /** The stream may have been given more subjects since the link was opened. */
  private async isCoveredNow(subject: string): Promise<boolean> {
    this.rereading ??= subjectsOf(this.manager, this.definition.stream).then((subjects) => {
      this.subjects = subjects;
    });
    await this.rereading;
    return isCovered(subject, this.subjects);
  }
}

async function subjectsOf(manager: JetStreamManager, stream: string): Promise<string[]> {
  return (await manager.streams.info(stream)).config.subjects ?? [];
}

/** The library's message is only a number. */
function explained(error: NatsError): Error {
  if (error.api_error) return new Error(error.api_error.description);
  return error.code === ErrorCode.NoResponders ? new Error('no stream answers for the subject') : error;
}
