import { type Admin, type Client, connect, createAdmin } from '@varve/client';
import type { Standalone } from '../standalone.ts';
import { tableRowCountOf } from './fill.ts';

const NAMESPACE = 'public/default';

/** What users can see of a data set, as JSON. A later build may add to it, and must change nothing. */
export async function survey(server: Standalone): Promise<object> {
  const admin = createAdmin(server.httpUrl);
  const client = await connect(server.pulsarUrl);
  try {
    const topics: Record<string, object> = {};
    for (const { name } of await admin.topics.list(NAMESPACE))
      topics[name] = await surveyTopic(admin, client, name);
    const groups = await admin.groups.list(NAMESPACE);
    const seen = {
      topics,
      groups: groups.map(({ name, partitions }) => [
        name,
        partitions.map(({ topic, offset }) => `${topic} ${offset}`),
      ]),
      connectors: (await admin.connectors.list()).map(({ name, definition, state }) => ({
        name,
        definition,
        state,
      })),
      lastSequenceId: String((await client.producer('ledger', { name: 'writer' })).lastSequenceId),
      tableRowCount: await tableRowCountOf(server),
      schema: await (await fetch(`${server.httpUrl}/subjects/table-value/versions/1/schema`)).json(),
    };
    return JSON.parse(JSON.stringify(seen));
  } finally {
    await client.close();
  }
}

async function surveyTopic(admin: Admin, client: Client, topic: string): Promise<object> {
  const messages: string[] = [];
  for (const partition of await client.partitions(topic)) {
    const reader = await client.reader(partition);
    while (await reader.hasMessageAvailable()) {
      const { id, key, data, properties, publishTime } = await reader.receive();
      messages.push(
        [id, key ?? '-', Number(publishTime), JSON.stringify(properties), data.toString('latin1')].join(' '),
      );
    }
  }
  const subscriptions: Record<string, object> = {};
  for (const { name, lag } of (await admin.subscriptions.list(topic)).filter(({ durable }) => durable)) {
    const waiting = await admin.subscriptions.peek(topic, name);
    const policy = await admin.subscriptions.deadLetterPolicy(topic, name);
    subscriptions[name] = { lag, waiting: waiting.map(({ offset }) => offset), policy };
  }
  const own = Object.entries(await admin.topics.settings(topic)).filter(([, { from }]) => from === 'topic');
  const settings = Object.fromEntries(own.map(([name, { value }]) => [name, value]));
  return { messages, subscriptions, settings, grants: await admin.topics.grants(topic) };
}
