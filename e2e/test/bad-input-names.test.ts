import { readdirSync } from 'node:fs';
import type { Command } from '@varve/protocol/pulsar';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import type { Standalone } from '../src/standalone.ts';
import { WireClient } from '../src/wire-client.ts';
import { errorLines, frameOf, publish, startQuietStandalone, storedTexts } from './support/wire-traffic.ts';

/** Names that a path, a URL, a shell, an object or a careless comparison would take for something else. */
const AWKWARD = [
  ...['.', '..', '...', '%2E%2E', '%', '%2F', '%2f', '%252F', '%00', 'a%2Fb', 'a\\b', '..\\..\\x'],
  ...['orders', 'Orders', 'ORDERS', 'orders ', ' orders', 'caf\u00e9', 'cafe\u0301', '🌊', '👩‍🔬', '注文'],
  ...['__proto__', 'constructor', 'lock', 'NUL', '$(id)', '"; --', '<script>', '*', '?a=1#b', '0', '00'],
  ...['-partition-0', 'a-partition-01', 'a-partition-', 'x'.repeat(255), `${'x'.repeat(254)}y`],
];
const UNPRINTABLE = ['', 'a\0b', 'a\nb', 'a\r\n', '\u001b[2J', 'a\u007f'];

let server: Standalone;
let url: string;

beforeAll(async () => {
  server = await startQuietStandalone();
  url = server.pulsarUrl;
});
afterEach(() => expect(errorLines(server)).toEqual([]));
afterAll(() => server.kill());

async function restart(): Promise<void> {
  expect(errorLines(server)).toEqual([]);
  await server.kill();
  await server.restart();
}

function expectShortRefusal(reply: Command, reason: RegExp): void {
  expect(reply).toMatchObject({ error: 'notAllowedError', message: expect.stringMatching(reason) });
  expect(reply).toMatchObject({ message: expect.stringMatching(/^\P{Cc}{1,600}$/u) });
}

test('awkward topic names stay text and stay apart, across a restart', async () => {
  const folders = readdirSync(server.dataDirectory);
  await Promise.all(AWKWARD.map((topic) => publish(url, topic, [topic])));
  await restart();
  const stored = await Promise.all(
    AWKWARD.map((topic) => storedTexts(url, `persistent://public/default/${topic}`)),
  );
  expect(stored).toEqual(AWKWARD.map((topic) => [topic]));
  expect(readdirSync(server.dataDirectory)).toEqual(folders);
});

test('awkward subscription names each keep their own place, across a restart', async () => {
  const names = [...AWKWARD, 'a/b', '../..', '/', 'x'.repeat(1024)];
  await publish(url, 'places', [...names, 'last']);
  const first = await WireClient.connect(url);
  for (const [place, name] of names.entries()) {
    const consumerId = await first.subscribe('places', name, 'exclusive');
    first.send({ type: 'flow', consumerId, messagePermits: 1 });
    const messageIds = [{ ...(await first.next('message')).command.messageId, entryId: place }];
    await first.request((requestId) => ({
      type: 'ack',
      consumerId,
      ackType: 'cumulative',
      messageIds,
      requestId,
    }));
  }
  await restart();
  const second = await WireClient.connect(url);
  for (const [place, name] of names.entries()) {
    second.send({
      type: 'flow',
      consumerId: await second.subscribe('places', name, 'exclusive'),
      messagePermits: 1,
    });
    expect((await second.next('message')).command.messageId.entryId, name).toBe(place + 1);
  }
});

test('every request refuses a bad topic name, briefly and with the rule', async () => {
  const client = await WireClient.connect(url);
  const paths = [
    'a/b',
    '../../../etc/passwd',
    'persistent://public/default/',
    'persistent://public/default/a/b',
  ];
  const long = ['x'.repeat(256), '🌊'.repeat(64), 'x'.repeat(1_000_000), `${'t'.repeat(129)}/default/a`];
  for (const topic of [...UNPRINTABLE, ...paths, ...long]) {
    for (const request of [
      { type: 'lookup' },
      { type: 'partitionedMetadata' },
      { type: 'producer', producerId: 1 },
      { type: 'subscribe', consumerId: 1, subscription: 's', subType: 'shared' },
    ] as const) {
      expectShortRefusal(
        await client.request((requestId) => ({ ...request, topic, requestId })),
        /is not a topic name: ./,
      );
    }
  }
});

test('dots for a tenant or a namespace lead nowhere', async () => {
  const client = await WireClient.connect(url);
  for (const topic of ['../../x', 'public/../x', 'public/./x', 'public/topics/x', 'Public/default/x']) {
    const reply = await client.request((requestId) => ({
      type: 'producer',
      topic,
      producerId: 1,
      requestId,
    }));
    expect(reply).toMatchObject({
      error: 'topicNotFound',
      message: expect.stringMatching(/namespace .* does not exist/),
    });
  }
});

test('bad subscription, consumer and producer names are refused', async () => {
  const client = await WireClient.connect(url);
  const subscribe = {
    type: 'subscribe',
    topic: 't',
    subscription: 's',
    subType: 'shared',
    consumerId: 1,
  } as const;
  for (const name of [...UNPRINTABLE, 'x'.repeat(1025), 'x'.repeat(1_000_000)]) {
    expectShortRefusal(
      await client.request((requestId) => ({ ...subscribe, subscription: name, requestId })),
      /is not a subscription name/,
    );
    // An empty name for either of the others means that none was given.
    if (name === '') continue;
    expectShortRefusal(
      await client.request((requestId) => ({ ...subscribe, consumerName: name, requestId })),
      /is not a consumer name/,
    );
    const producer = { type: 'producer', topic: 't', producerId: 1, producerName: name } as const;
    expectShortRefusal(
      await client.request((requestId) => ({ ...producer, requestId })),
      /is not a producer name/,
    );
  }
});

test('names that are not UTF-8 are refused, since they would all read as one', async () => {
  const client = await WireClient.connect(url);
  for (const latin1 of [0xe8, 0xe9]) {
    const frame = frameOf({ type: 'producer', topic: 'caf?', producerId: 1, requestId: 1 });
    frame.writeUInt8(latin1, frame.indexOf('caf?') + 3);
    client.socket.write(frame);
    expectShortRefusal((await client.next('error')).command, /UTF-8/);
  }
});
