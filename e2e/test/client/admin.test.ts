import { once } from 'node:events';
import { createServer } from 'node:http';
import { type Admin, type Client, ClientError, connect, createAdmin } from '@varve/client';
import { eventually, freePort } from '@varve/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Standalone } from '../../src/standalone.ts';
import { numbered, take } from '../support/messages.ts';

// Only Varve has this API, so these never run against another broker.
let server: Standalone;
let admin: Admin;
let client: Client;
beforeAll(async () => {
  server = await Standalone.start();
  admin = createAdmin(`${server.httpUrl}/`);
  client = await connect((await admin.broker()).pulsarUrl, { onWarning: () => {} });
});
afterAll(async () => {
  await client.close();
  await server.kill();
});

async function publish(topic, count) {
  await using producer = await client.producer(topic);
  await producer.sendAll(numbered(count).map((value) => ({ value })));
}

async function expectCode(promise, code) {
  const error = await promise.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ClientError);
  expect(error.code, error.message).toBe(code);
}

async function otherServer(handler) {
  const other = createServer(handler).listen(0, '127.0.0.1');
  await once(other, 'listening');
  return {
    url: `http://127.0.0.1:${other.address().port}`,
    [Symbol.dispose]: () => other.close().closeAllConnections(),
  };
}

describe.concurrent('the admin client', () => {
  test('lists topics by pages, or all of them by name', async () => {
    await admin.namespaces.create('public/paged');
    const names = ['a', 'b & c', 'd', 'é'].map((topic) => `persistent://public/paged/${topic}`);
    for (const name of names) await admin.topics.create(name);
    const first = await admin.topics.page('public/paged', { limit: 3 });
    const last = await admin.topics.page('public/paged', { after: first.next });
    expect([first.topics.length, last.next]).toEqual([3, undefined]);
    expect([...first.topics, ...last.topics].map(({ name }) => name).sort()).toEqual(names);
    expect((await admin.topics.list('public/paged')).map(({ name }) => name)).toEqual(names);
    await expectCode(admin.topics.page('public/paged', { limit: 10_001 }), 'NOT_ALLOWED');
  });

  test('says where each setting comes from, as levels set and unset it', async () => {
    await admin.tenants.create('shop', { adminRoles: ['ops'], settings: { 'retention.ms': '1d' } });
    await admin.namespaces.create('shop/eu');
    await admin.topics.create('shop/eu/orders', { settings: { 'retention.ms': 5000 } });
    expect(await admin.tenants.get('shop')).toEqual({ name: 'shop', adminRoles: ['ops'] });
    const retention = (settings) => settings['retention.ms'];
    expect(retention(await admin.topics.settings('shop/eu/orders'))).toEqual({ value: 5000, from: 'topic' });
    const unset = await admin.topics.set('shop/eu/orders', { 'retention.ms': null });
    expect(retention(unset)).toEqual({ value: 86_400_000, from: 'tenant' });
    await expectCode(admin.tenants.set('shop', { 'retention.ms': Infinity }), 'INVALID_ARGUMENT');
    await expectCode(admin.tenants.set('shop', { 'retention.ms': 'soon' }), 'NOT_ALLOWED');
    await expectCode(admin.namespaces.create('shop/eu'), 'ALREADY_EXISTS');
    await expectCode(admin.namespaces.delete('shop/eu'), 'IN_USE');
    await admin.tenants.delete('shop', { force: true });
    await expectCode(admin.topics.get('shop/eu/orders'), 'NOT_FOUND');
  });

  test('keeps odd names in their place', async () => {
    await admin.namespaces.create('public/odd');
    for (const local of ['a?force=true#b', '%2e%2e', '...', 'a\\b 🌊', 'settings']) {
      const topic = `persistent://public/odd/${local}`;
      await admin.subscriptions.create(topic, `../../${local}`);
      expect(await admin.subscriptions.list(topic)).toMatchObject([{ name: `../../${local}` }]);
      for (const dots of ['.', '..', '', '\ud800']) {
        await expectCode(admin.subscriptions.delete(topic, dots, { force: true }), 'INVALID_ARGUMENT');
      }
      expect(await admin.topics.list('public/odd')).toEqual([{ name: topic, partitions: 0 }]);
      await admin.topics.delete(topic);
    }
    await expectCode(admin.topics.delete('public/odd/..'), 'INVALID_ARGUMENT');
    await expectCode(admin.tenants.get('public/namespaces'), 'INVALID_ARGUMENT');
    await expectCode(admin.tenants.get('x'.repeat(20_000)), 'INVALID_ARGUMENT');
  });

  test('tells a non-persistent topic from its namesake', async () => {
    await admin.topics.create('non-persistent://public/default/twin', { partitions: 2 });
    expect(await admin.topics.stats('non-persistent://public/default/twin')).toHaveLength(2);
    await expectCode(admin.topics.get('twin'), 'NOT_FOUND');
  });

  test('adds up lag over partitions, and grows with a warning', async () => {
    await admin.topics.create('wide', { partitions: 2 });
    await admin.subscriptions.create('wide', 's');
    await publish('wide-partition-0', 3);
    await publish('wide-partition-1', 4);
    expect((await admin.topics.grow('wide', 3)).warning).toMatch(/same key/);
    expect(await admin.topics.grow('wide', 3)).toEqual({ partitions: 3 });
    await admin.subscriptions.reset('wide-partition-1', 's', 2);
    expect(await admin.subscriptions.get('wide', 's')).toMatchObject({
      lag: 5,
      partitions: [{ lag: 3 }, { offset: 2, endOffset: 4, lag: 2 }, { lag: 0 }],
    });
    const peeked = await admin.subscriptions.peek('wide', 's', { limit: 4 });
    expect(peeked.map(({ partition, offset }) => `${partition}:${offset}`)).toEqual([
      '0:0',
      '0:1',
      '0:2',
      '1:2',
    ]);
    await admin.subscriptions.skip('wide', 's', { to: new Date(Date.now() + 60_000) });
    expect((await admin.subscriptions.get('wide', 's')).lag).toBe(0);
    await admin.subscriptions.reset('wide', 's', new Date(0));
    expect((await admin.subscriptions.get('wide', 's')).lag).toBe(7);
    expect(await admin.topics.truncate('wide', 'latest')).toEqual({ startOffsets: [3, 4, 0] });
  });

  test('redrives in steps, and reports progress', async () => {
    const count = 520;
    await using consumer = await client.consumer('bills', { subscription: 's', type: 'shared' });
    expect(await admin.subscriptions.deadLetterPolicy('bills', 's')).toBeUndefined();
    const { topic } = await admin.subscriptions.setDeadLetterPolicy('bills', 's', { maxDeliveries: 1 });
    await publish('bills', count);
    for (const message of await take(consumer, count)) consumer.nack(message, { delayMs: 0 });
    await eventually(
      async () => (await admin.subscriptions.get('bills', 's')).lag === 0,
      'the letters to go',
      120_000,
    );
    expect((await admin.topics.read(topic, { limit: 1 })).messages[0].properties.REAL_SUBSCRIPTION).toBe('s');
    const progress = [];
    expect(
      await admin.subscriptions.redrive('bills', 's', { onProgress: (sent) => progress.push(sent) }),
    ).toBe(count);
    expect(progress).toEqual([500, count]);
    expect(await admin.subscriptions.redrive('bills', 's')).toBe(0);
  });

  test('gives up on a silent server at its timeout, or at an abort', async () => {
    const abort = new AbortController();
    using silent = await otherServer(({ url }) => url.endsWith('tenants') && abort.abort('enough'));
    await expectCode(createAdmin(silent.url, { timeoutMs: 20 }).broker(), 'TIMEOUT');
    await expect(createAdmin(silent.url).tenants.list({ signal: abort.signal })).rejects.toBe('enough');
    await expect(admin.tenants.create('never', { signal: abort.signal })).rejects.toBe('enough');
    await expectCode(admin.tenants.get('never'), 'NOT_FOUND');
  });

  test("takes no other server's answer for a broker's", async () => {
    using agreeable = await otherServer((_, response) => response.end('[]'));
    await expectCode(createAdmin(agreeable.url).topics.delete('t'), 'UNAVAILABLE');
    await expectCode(createAdmin(`http://127.0.0.1:${await freePort()}`).broker(), 'UNAVAILABLE');
    await expectCode(createAdmin(server.pulsarUrl.replace('pulsar', 'http')).broker(), 'UNAVAILABLE');
    expect(() => createAdmin(server.pulsarUrl)).toThrow('HTTP address');
  });
});
