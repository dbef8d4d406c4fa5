import { type Admin, type Client, type ClientError, connect } from '@varve/client';
import { hasCode, toError, VarveError } from '@varve/runtime';
import type { ClientCredentials } from '../access/client-credentials.ts';
import { printableLine } from '../output/escapes.ts';
import { remark } from '../output/streams.ts';

/** How long an interrupted command waits for the broker to confirm what it has sent. */
const GRACE_MS = 2000;

/** Connects to where the broker says its clients go. The signal aborts on SIGINT or SIGTERM; a second one kills. */
export async function withClient<T>(
  admin: Admin,
  config: {
    readonly 'pulsar-url'?: string | undefined;
    readonly zone?: string | undefined;
    readonly credentials: ClientCredentials;
  },
  use: (client: Client, stop: AbortSignal) => Promise<T>,
): Promise<T> {
  const { 'pulsar-url': givenUrl, zone, credentials } = config;
  const pulsarUrl = givenUrl ?? (await admin.broker()).pulsarUrl;
  const tls = pulsarUrl.startsWith('pulsar+ssl:') ? credentials.tls : undefined;
  const options = { token: credentials.token, tls, zone, onWarning: warningPrinter() };
  const client = await connect(pulsarUrl, options).catch((cause: unknown) => {
    if (givenUrl || hasCode(cause, 'NOT_AUTHORIZED', 'QUOTA_EXCEEDED')) throw cause;
    const problem = `the broker sends clients to ${pulsarUrl}, which does not answer (${toError(cause).message})`;
    throw new VarveError(
      'NO_BROKER',
      `${problem}; check its --advertise and --advertise-ports, or give --pulsar-url`,
    );
  });
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      stop.abort(new VarveError('INTERRUPTED', `stopped by ${signal}`));
      setTimeout(() => client.close({ signal: stop.signal }), GRACE_MS).unref();
    });
  }
  try {
    return await use(client, stop.signal);
  } finally {
    await client.close();
  }
}

/** With no word of it, a dead broker would look like a quiet topic. Every partition has the same news. */
function warningPrinter(): (warning: ClientError) => void {
  let last: string | undefined;
  return ({ message }) => {
    if (message !== last) remark(`Retrying, since ${printableLine(message)}`);
    last = message;
  };
}
