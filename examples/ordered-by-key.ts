// Two consumers handle many accounts at once, and each account's events strictly in order.
import { setTimeout as sleep } from 'node:timers/promises';
import { startStandalone } from 'varve';
import { connect, schema } from 'varve/client';

const ACCOUNTS = ['account-1', 'account-2', 'account-3', 'account-4'];
const EVENTS = ['opened', 'credited', 'debited', 'closed'];

await using server = await startStandalone();
await using client = await connect(server.pulsarUrl);

const options = { subscription: 'books', type: 'keyShared', schema: schema.string() } as const;
const consumers = [await client.consumer('accounts', options), await client.consumer('accounts', options)];

const producer = await client.producer('accounts', { schema: schema.string() });
await producer.sendAll(EVENTS.flatMap((value) => ACCOUNTS.map((key) => ({ key, value }))));

const histories = new Map<string | undefined, string[]>(ACCOUNTS.map((account) => [account, []]));
const finished = new AbortController();

async function handle({ key, value }: { key?: string | undefined; value: string }): Promise<void> {
  // However long one takes, the next of its key waits for it.
  await sleep(20 * Math.random());
  histories.get(key)?.push(value);
  if ([...histories.values()].every(({ length }) => length === EVENTS.length)) finished.abort();
}

await Promise.all(
  consumers.map((consumer) => consumer.consume(handle, { concurrency: 8, signal: finished.signal })),
);
for (const [account, history] of histories) console.log(`${account}: ${history.join(', ')}`);
