import type { Abortable } from '../api/message.ts';

interface Common {
  readonly topic: string;
  /** With the user and the password in it, if there are any. */
  readonly url: string;
  /** In PEM: the authorities to trust, in place of the system's. */
  readonly ca?: string | undefined;
}

interface Starting {
  /** Where it begins, the first time. Default: `earliest`. */
  readonly start?: 'earliest' | 'latest' | undefined;
}

interface JetStream extends Common, Starting {
  readonly stream: string;
  /** The text of a `.creds` file. */
  readonly credentials?: string | undefined;
}

export interface JetStreamSource extends JetStream {
  readonly kind: 'jetstream-source';
  /** A filter, which may have wildcards. */
  readonly subject?: string | undefined;
  /** By default the key is the subject. */
  readonly keyHeader?: string | undefined;
}

export interface JetStreamSink extends JetStream {
  readonly kind: 'jetstream-sink';
  /** It may have `{key}` in it. */
  readonly subject: string;
}

export interface RedisStreamSource extends Common, Starting {
  readonly kind: 'redis-stream-source';
  readonly stream: string;
  readonly keyField?: string | undefined;
  /** By default the value is all the fields, as JSON. */
  readonly valueField?: string | undefined;
}

export interface RedisKeySink extends Common {
  readonly kind: 'redis-key-sink';
  readonly prefix?: string | undefined;
}

export type ConnectorDefinition = JetStreamSource | JetStreamSink | RedisStreamSource | RedisKeySink;

export interface ConnectorInfo {
  readonly name: string;
  /** With `***` for its secrets. */
  readonly definition: ConnectorDefinition;
  readonly state: 'starting' | 'running' | 'failing' | 'paused' | 'deleting';
  readonly failure?: string;
  /** Since its tasks last started on their brokers. */
  readonly moved: number;
  readonly deadLettered: number;
  readonly deadLetterTopic: string;
  /** A sink's place in its topic. */
  readonly subscription?: string;
}

/** Only a super-user may use these. */
export interface ConnectorAdmin {
  list(options?: Abortable): Promise<ConnectorInfo[]>;
  /** Creates the topic too, if it is missing. */
  create(name: string, definition: ConnectorDefinition, options?: Abortable): Promise<void>;
  get(name: string, options?: Abortable): Promise<ConnectorInfo>;
  /** `null` unsets a field. The kind, the topic, the stream and the prefix cannot change. */
  set(
    name: string,
    changes: Readonly<Record<string, string | null | undefined>>,
    options?: Abortable,
  ): Promise<void>;
  pause(name: string, options?: Abortable): Promise<void>;
  resume(name: string, options?: Abortable): Promise<void>;
  delete(name: string, options?: Abortable): Promise<void>;
}
