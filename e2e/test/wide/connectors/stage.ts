import { connect, createAdmin } from '@varve/client';
import { DebianServer } from '@varve/testing';
import { Redis } from 'ioredis';
import { connect as connectToNats } from 'nats';
import { afterAll, vi } from 'vitest';
import { Standalone } from '../../../src/standalone.ts';
import { readAll } from '../../support/messages.ts';

export const [server, natsServer, redisServer] = await Promise.all([
  Standalone.start(),
  DebianServer.nats(),
  DebianServer.redis(),
]);
export const admin = createAdmin(server.httpUrl);
export const client = await connect(server.pulsarUrl);
export const nats = await natsClientOf(natsServer);
export const redis = new Redis(`redis://${redisServer.address}`);
export const natsUrl = `nats://${natsServer.address}`;
export const redisUrl = `redis://${redisServer.address}`;

afterAll(async () => {
  redis.disconnect();
  await Promise.all([client.close(), nats.connection.close()]);
  await Promise.all([server.kill(), natsServer.kill(), redisServer.kill()]);
});

export async function natsClientOf({ address }, options = {}) {
  const connection = await connectToNats({ servers: address, ...options });
  const manager = await connection.jetstreamManager();
  const jetStream = connection.jetstream({ timeout: 30_000 });
  const countOf = async (stream) => (await manager.streams.info(stream)).state.messages;
  return {
    connection,
    manager,
    jetStream,
    countOf,
    addStream: (name, more = {}) => manager.streams.add({ name, subjects: [`${name}.>`], ...more }),
    async messagesOf(stream) {
      const [messages, count] = [[], await countOf(stream)];
      if (count === 0) return messages;
      for await (const message of await (await jetStream.consumers.get(stream)).consume({
        max_messages: 5000,
      }))
        if (messages.push(message) === count) break;
      return messages;
    },
  };
}

/** Resolves once the check has passed. */
export function soon(check) {
  return vi.waitFor(check, { timeout: 60_000, interval: 200 });
}

/** All that a topic has now. */
export async function messagesIn(topic, through = client) {
  await using reader = await through.reader(topic);
  return await readAll(reader);
}

/** Resolves to the connector's letters, once it has moved and refused so many. */
export async function lettersAfter(name, { moved, deadLettered = 0 }) {
  const { deadLetterTopic } = await vi.waitUntil(
    async () => {
      const info = await admin.connectors.get(name);
      return info.moved >= moved && info.deadLettered >= deadLettered && info;
    },
    { timeout: 60_000, interval: 100 },
  );
  return deadLettered > 0 ? messagesIn(deadLetterTopic) : [];
}

export const reasonsOf = (letters) => letters.map(({ properties }) => properties.VARVE_REASON);
