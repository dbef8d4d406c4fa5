import type { ConnectionOptions } from 'node:tls';
import type { ClientError } from '../errors.ts';
import type { Consumer, ConsumerOptions, Topics } from './consumer.ts';
import type { Abortable } from './message.ts';
import type { Producer, ProducerOptions } from './producer.ts';
import type { Reader, ReaderOptions, Table, TableOptions } from './reader.ts';

export interface ClientOptions extends Abortable {
  /** Sent with the `token` method. A function is called for each connection, and when the broker asks again. */
  readonly token?: string | (() => string | Promise<string>);
  /** For `pulsar+ssl://`. */
  readonly tls?: ConnectionOptions;
  /** Where this client runs. Shared producers and readers of diskless topics use a broker with that `--zone`. */
  readonly zone?: string | undefined;
  /** How long a request waits for its answer, and is retried for. Default: 30 s. */
  readonly timeoutMs?: number;
  /** A connection that is silent for a whole interval is pinged, and replaced after another. Default: 15 s. */
  readonly keepAliveMs?: number;
  /** How often to look for new partitions, and for topics that match a pattern. Default: 30 s. */
  readonly discoveryMs?: number;
  /** Hears of trouble that the client is working around, such as a lost connection or a handler that threw. */
  readonly onWarning?: (warning: ClientError) => void;
}

export interface Client extends AsyncDisposable {
  producer<Input = Uint8Array | string>(
    topic: string,
    options?: ProducerOptions<Input>,
  ): Promise<Producer<Input>>;
  consumer<Value = Buffer>(topics: Topics, options: ConsumerOptions<Value>): Promise<Consumer<Value>>;
  /** Reads a topic in order, with no subscription. */
  reader<Value = Buffer>(topic: string, options?: ReaderOptions<Value>): Promise<Reader<Value>>;
  /** Resolves once the table holds all that the topic held. */
  table<Value = Buffer>(topic: string, options?: TableOptions<Value>): Promise<Table<Value>>;
  /** The full names of a topic's partitions, or just its own if it has none. */
  partitions(topic: string, options?: Abortable): Promise<string[]>;
  /** Closes all that it opened, and then its connections. An abort cuts the waiting short. */
  close(options?: Abortable): Promise<void>;
}
