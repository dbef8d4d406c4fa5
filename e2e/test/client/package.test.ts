import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { installClient } from '../../src/installed-client.ts';
import { manifestIn } from '../support/installed-package.ts';
import { newTopic } from '../support/messages.ts';
import { runToEnd } from '../support/run-to-end.ts';
import { expectToCompile, linkPackages } from '../support/user-program.ts';
import { useStage } from './stage.ts';

const PROGRAM = `
import { connect, MessageId, SendError, schema } from '@varve/client';
import { z } from 'zod';

const [url = '', topic = ''] = process.argv.slice(2);
const orders = schema.json(z.object({ id: z.int(), price: z.string().transform(Number) }));
await using client = await connect(url);
await using consumer = await client.consumer(topic, { subscription: 'billing', schema: orders });

for (const compression of ['none', 'lz4', 'zlib', 'zstd', 'snappy'] as const) {
  await using producer = await client.producer(topic, { schema: orders, compression });
  const id: MessageId = await producer.send({ id: 1, price: '2.50' });
  const message = await consumer.receive();
  // @ts-expect-error
  const outcome = await producer.send({ id: 'one' }).catch((error) => error instanceof SendError && error.outcome);
  console.log(compression, message.value.price.toFixed(1), message.id.compare(id), outcome);
  consumer.ack(message);
}
const pair = schema.avro<{ n: number }>({ type: 'record', name: 'Pair', fields: [{ name: 'n', type: 'int' }] });
console.log(pair.decode(Buffer.from(pair.encode({ n: 3 }))).n);
await using plain = await client.producer(topic + '-plain');
await plain.send('text');
`;

const stage = useStage();
let project: string;
beforeAll(async () => {
  project = await installClient();
});

test('the tarball installs alone, with no script and nothing native', () => {
  const modules = join(project, 'node_modules');
  expect(readdirSync(modules).filter((name) => !name.startsWith('.'))).toEqual(['@varve']);
  const installed = join(modules, '@varve/client');
  const { scripts, dependencies } = manifestIn(installed);
  expect({ scripts, dependencies }).toEqual({});
  const files = readdirSync(installed, { recursive: true }).filter((path) => path.includes('.'));
  const others = files.filter((path) => !/^dist\/.*\.(js|d\.ts)$/.test(path));
  expect(others.sort()).toEqual(['README.md', 'dist/LICENSES.txt', 'package.json']);
});

test('a program type-checks against it, runs, and ends by itself', async () => {
  linkPackages(project, '@types/node', 'zod');
  await expectToCompile(project, 'user', PROGRAM);

  const lines = ['none', 'lz4', 'zlib', 'zstd', 'snappy'].map((codec) => `${codec} 2.5 0 not-written\n`);
  const outcome = await runToEnd([join(project, 'user.js'), stage.pulsarUrl, newTopic()]);
  expect(outcome).toEqual({ code: 0, stdout: `${lines.join('')}3\n`, stderr: '' });
});
