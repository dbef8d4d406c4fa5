import { connect, createAdmin } from '@varve/client';
import { expect, test } from 'vitest';
import { SUPER_USER, TokenSigner } from '../../src/token-signer.ts';
import { serverForTest } from './scene.ts';

test("an explanation quotes a message's key only to a role that may consume", async () => {
  const signer = new TokenSigner();
  const server = await serverForTest(signer.serverArgs);
  const adminFor = (role) => createAdmin(server.httpUrl, { token: signer.token(role) });
  const root = adminFor(SUPER_USER);
  await using client = await connect(server.pulsarUrl, { token: signer.token(SUPER_USER) });
  const consumer = await client.consumer('orders', { subscription: 'busy', type: 'keyShared' });
  await root.subscriptions.create('orders', 'idle');
  await root.topics.grant('orders', 'reader', ['consume']);
  await root.topics.grant('orders', 'writer', ['produce']);
  await (await client.producer('orders')).send('paid', { key: 'a-customer' });
  await consumer.receive();

  expect(JSON.stringify(await adminFor('reader').topics.explain('orders'))).toContain('a-customer');
  const { findings } = await adminFor('writer').topics.explain('orders');
  expect(JSON.stringify(findings)).not.toContain('a-customer');
  expect(findings).toMatchObject([
    { subscription: 'busy', stuck: false },
    { subscription: 'idle', stuck: true },
    { subject: 'disk' },
  ]);
});
