import type { ConnectorDefinition } from '@varve/client';
import type { DebianServer } from '@varve/testing';
import { Redis } from 'ioredis';
import { connect } from 'nats';

const VALUE = Buffer.alloc(256, 'x');
/** As many as a connector has in flight. */
const WINDOW = 2000;

export interface Bridge {
  readonly kind: ConnectorDefinition['kind'];
  readonly fields: Readonly<Record<string, string>>;
  /** Empties what a sink has filled. */
  reset(): Promise<unknown>;
  runPlainly(): Promise<void>;
}

/** No key comes twice, so that a Redis sink has none to pass over. */
export function* messagesUpTo(count: number): Generator<{ key: string; value: Buffer }> {
  for (let number = 0; number < count; number++) yield { key: `k${number}`, value: VALUE };
}

async function inWindows(count: number, send: (keys: string[]) => Promise<unknown>): Promise<void> {
  for (let first = 0; first < count; first += WINDOW)
    await send(Array.from({ length: Math.min(WINDOW, count - first) }, (_, index) => `k${first + index}`));
}

export async function* natsBridges({ address }: DebianServer, count: number): AsyncGenerator<Bridge> {
  const connection = await connect({ servers: address, noAsyncTraces: true });
  const [{ streams }, jetStream] = [
    await connection.jetstreamManager(),
    connection.jetstream({ timeout: 60_000 }),
  ];
  const fields = { url: `nats://${address}`, stream: 's', subject: 's' };
  const publishAll = (): Promise<void> =>
    inWindows(count, (keys) => Promise.all(keys.map((msgID) => jetStream.publish('s', VALUE, { msgID }))));
  await streams.add({ name: 's' });
  const reset = (): Promise<unknown> => streams.delete('s').then(() => streams.add({ name: 's' }));
  yield { kind: 'jetstream-sink', fields, reset, runPlainly: publishAll };

  await reset().then(publishAll);
  async function readAll(): Promise<void> {
    let left = count;
    for await (const _ of await (await jetStream.consumers.get('s')).consume({ max_messages: 2 * WINDOW }))
      if (--left === 0) break;
  }
  yield { kind: 'jetstream-source', fields, reset: async () => {}, runPlainly: readAll };
  await connection.close();
}

export async function* redisBridges({ address }: DebianServer, count: number): AsyncGenerator<Bridge> {
  const url = `redis://${address}`;
  const redis = new Redis(url);
  const sendAll = (commandFor: (key: string) => unknown[]): Promise<void> =>
    inWindows(count, (keys) => redis.pipeline(keys.map(commandFor)).exec());
  yield {
    kind: 'redis-key-sink',
    fields: { url },
    reset: () => redis.flushall(),
    runPlainly: () => sendAll((key) => ['set', key, VALUE]),
  };

  await sendAll((key) => ['xadd', 's', '*', 'key', key, 'value', VALUE]);
  async function readAll(): Promise<void> {
    for (let id: Buffer | undefined = Buffer.from('0'); id; ) {
      const streams: Awaited<ReturnType<Redis['xreadBuffer']>> = await redis.xreadBuffer(
        'COUNT',
        2 * WINDOW,
        'STREAMS',
        's',
        id,
      );
      id = streams?.[0]?.[1].at(-1)?.[0];
    }
  }
  const fields = { url, stream: 's', keyField: 'key', valueField: 'value' };
  yield { kind: 'redis-stream-source', fields, reset: async () => {}, runPlainly: readAll };
  redis.disconnect();
}
