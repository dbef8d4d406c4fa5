import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  type NatsConnection,
  type NatsError,
} from 'nats';
import type { DefinitionOf } from '../definition.ts';
import { onAbort } from '../signals.ts';
import { type Endpoint, PATIENCE_MS } from './endpoint.ts';

export async function connectToNats(
  { url, user, password }: Endpoint,
  { ca, credentials }: DefinitionOf<'jetstream-source' | 'jetstream-sink'>,
  signal: AbortSignal,
): Promise<NatsConnection> {
  const options: ConnectionOptions = {
    servers: url.host,
    name: 'varve',
    reconnect: false,
    timeout: PATIENCE_MS,
    pingInterval: PATIENCE_MS,
    noAsyncTraces: true,
  };
  if (url.protocol === 'tls:' || ca) options.tls = ca ? { ca } : {};
  if (credentials) options.authenticator = credsAuthenticator(Buffer.from(credentials));
  else if (user && password) Object.assign(options, { user, pass: password });
  else if (user) options.token = user;
  const connection = await connect(options);
  onAbort(signal, () => void connection.close());
  return connection;
}

/** JetStream's own number for a refusal. */
export function refusalCodeOf(error: unknown): number | undefined {
  return (error as NatsError).api_error?.err_code;
}
