import { createConnection } from 'node:net';
import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  ErrorCode,
  type JetStreamManager,
  type NatsConnection,
  type NatsError,
} from 'nats';
import type { DefinitionOf } from '../definition.ts';
import { onAbort } from '../signals.ts';
import { answerTo, type Endpoint, PATIENCE_MS } from './endpoint.ts';

const USUAL_PORT = 4222;

export async function connectToNats(
  { url, host, user, password }: Endpoint,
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
  // Given an address and no host, Node would check the certificate against `localhost`.
  const tls = { host, ...(ca && { ca }) };
  if (url.protocol === 'tls:' || ca) options.tls = tls;
  if (credentials) options.authenticator = credsAuthenticator(asLines(credentials));
  else if (user && password) Object.assign(options, { user, pass: password });
  else if (user) options.token = user;
  await awaitGreeting(host, Number(url.port || USUAL_PORT), signal);
  const connection = await connect(options).catch((error: NatsError) => Promise.reject(explained(error)));
  onAbort(signal, () => void connection.close());
  return connection;
}

/** The library needs each line to end in a bare line feed, the last one too. */
function asLines(text: string): Buffer {
  return Buffer.from(`${text.replaceAll('\r\n', '\n')}\n`);
}

function explained(error: NatsError): Error {
  if (error.code === ErrorCode.BadCreds)
    return new Error('the credentials are not the text of a .creds file');
  const lacksTls = error.code === ErrorCode.ServerOptionNotAvailable && error.message === 'tls';
  return lacksTls ? new Error('it does not offer TLS') : error;
}

export async function managerOf(connection: NatsConnection): Promise<JetStreamManager> {
  try {
    return await connection.jetstreamManager({ timeout: PATIENCE_MS });
  } catch (error) {
    const isUnanswered = (error as NatsError).code === ErrorCode.NoResponders;
    throw isUnanswered ? new Error('JetStream is not enabled') : error;
  }
}

/** The library gives up on a server that says nothing without closing its socket, and cannot be interrupted. */
async function awaitGreeting(host: string, port: number, signal: AbortSignal): Promise<void> {
  const socket = createConnection({ host, port, signal });
  const greeted = new Promise((resolve, reject) => {
    socket.once('data', resolve).on('error', reject);
    socket.once('close', () => reject(new Error('it closed the connection')));
  });
  await answerTo(greeted).finally(() => socket.destroy());
}

/** JetStream's own number for a refusal. */
export function refusalCodeOf(error: unknown): number | undefined {
  return (error as NatsError).api_error?.err_code;
}
