import { isIP } from 'node:net';
import { Redis } from 'ioredis';
import { onAbort } from '../signals.ts';
import { type Endpoint, PATIENCE_MS } from './endpoint.ts';

const USUAL_PORT = 6379;

export async function connectToRedis(
  { url, host, user, password }: Endpoint,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<Redis> {
  // The library would connect all the same after it was told to disconnect.
  signal.throwIfAborted();
  const database = url.pathname.slice(1) || '0';
  const redis = new Redis({
    host,
    port: Number(url.port || USUAL_PORT),
    username: password ? user : undefined,
    password: password ?? user,
    tls: url.protocol === 'rediss:' || ca ? { ca, servername: isIP(host) ? undefined : host } : undefined,
    protocol: 2,
    lazyConnect: true,
    retryStrategy: () => null,
    enableOfflineQueue: false,
    connectTimeout: PATIENCE_MS,
    commandTimeout: PATIENCE_MS,
  });
  onAbort(signal, () => redis.disconnect());
  // A failure to connect says only that the connection is closed. This has the cause.
  let cause: Error | undefined;
  redis.on('error', (error: Error) => {
    cause ??= error;
  });
  await redis.connect().catch((error: Error) => Promise.reject(cause ?? error));
  // The library's own option would go on in database 0 if this failed.
  if (database !== '0') await redis.select(database);
  return redis;
}
