// A compacted topic keeps each key's latest value for good, so a new process can build its cache from the log.
import { startStandalone } from 'varve';
import { connect, createAdmin, schema } from 'varve/client';

await using server = await startStandalone();
await using client = await connect(server.pulsarUrl);
await createAdmin(server.httpUrl).topics.create('prices', { settings: { 'cleanup.policy': 'compact' } });

const producer = await client.producer('prices', { schema: schema.string() });
await producer.send('2.50', { key: 'tea' });
await producer.send('1.20', { key: 'milk' });
await producer.send('2.80', { key: 'tea' });

await using prices = await client.table('prices', { schema: schema.string() });
console.log(`at the start: tea ${prices.get('tea')}, milk ${prices.get('milk')}`);

// A null value is a tombstone.
await producer.send(null, { key: 'milk' });
await prices.refresh();
console.log(`after a deletion: tea ${prices.get('tea')}, milk ${prices.get('milk') ?? 'gone'}`);
