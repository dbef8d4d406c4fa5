import { headers, MsgHdrsImpl } from 'nats';
import { describe, expect, test } from 'vitest';
import { range } from '../../support/range.ts';
import { admin, client, lettersAfter, messagesIn, nats, natsUrl, reasonsOf, soon } from './stage.ts';

const source = (name, more = {}) =>
  admin.connectors.create(name, {
    kind: 'jetstream-source',
    topic: name,
    url: natsUrl,
    stream: name,
    ...more,
  });
const sink = (name, more = {}) =>
  admin.connectors.create(name, {
    kind: 'jetstream-sink',
    topic: name,
    url: natsUrl,
    stream: name,
    subject: `${name}.all`,
    ...more,
  });
const textsIn = async (topic) => (await messagesIn(topic)).map(({ data }) => String(data));

describe.concurrent('a JetStream source', () => {
  test('takes the subjects of its filter, with their headers, times and keys', async () => {
    await nats.addStream('mapped');
    const labels = headers();
    labels.append('Customer', 'zoë');
    await nats.jetStream.publish('mapped.eu.paid', Buffer.of(0xff, 0), { headers: labels });
    await nats.jetStream.publish('mapped.us.paid', 'passed over');
    await nats.jetStream.publish('mapped.eu.sent', '');
    await source('mapped', { subject: 'mapped.eu.*', keyHeader: 'Customer' });
    await lettersAfter('mapped', { moved: 2 });
    const [first, second, ...more] = await messagesIn('mapped');
    const { time } = await nats.manager.streams.getMessage('mapped', { seq: 1 });
    expect([first.key, first.data, first.properties, Number(first.eventTime)]).toEqual([
      'zoë',
      Buffer.of(0xff, 0),
      { Customer: 'zoë', 'nats.subject': 'mapped.eu.paid' },
      time.getTime(),
    ]);
    expect([second.key, second.data.length, more]).toEqual([undefined, 0, []]);
  });

  test('takes messages that fill its reads, and dead-letters one that is too large for the topic', async () => {
    await nats.addStream('large');
    await admin.topics.create('large', { settings: { 'max.message.bytes': 950_000, deduplication: true } });
    for (const number of range(0, 12))
      await nats.jetStream.publish('large.x', Buffer.alloc(number === 5 ? 1_000_000 : 900_000, number));
    await source('large');
    const letters = await lettersAfter('large', { moved: 11, deadLettered: 1 });
    expect((await messagesIn('large')).map(({ data }) => data[0])).toEqual(
      range(0, 12).filter((number) => number !== 5),
    );
    expect(letters.map(({ data, properties }) => [data.length, properties])).toEqual([
      [
        1_000_000,
        {
          VARVE_CONNECTOR: 'large',
          VARVE_ORIGIN: 'large 6',
          VARVE_REASON: expect.stringContaining("over the topic's limit of 950000"),
        },
      ],
    ]);
  });

  test('dead-letters a message whose headers are malformed, and goes on', async () => {
    await nats.addStream('odd');
    await nats.jetStream.publish('odd.x', 'bad', { headers: MsgHdrsImpl.fromRecord({ 'a name': ['x'] }) });
    await nats.jetStream.publish('odd.x', 'good');
    await source('odd');
    const letters = await lettersAfter('odd', { moved: 1, deadLettered: 1 });
    expect([String(letters[0].data), reasonsOf(letters), await textsIn('odd')]).toEqual([
      'bad',
      [expect.stringContaining('its headers cannot be read')],
      ['good'],
    ]);
  });

  test.for([1, 5])(
    'loses nothing of a stream that is made again with %i messages, under the same numbers',
    async (count) => {
      const name = `remade${count}`;
      await nats.addStream(name);
      await nats.jetStream.publish(`${name}.x`, 'before its start');
      await source(name, { start: 'latest' });
      await soon(async () => expect((await admin.connectors.get(name)).state).toBe('running'));
      for (const text of ['a', 'b']) await nats.jetStream.publish(`${name}.x`, text);
      await lettersAfter(name, { moved: 2 });
      await admin.connectors.pause(name);
      await nats.manager.streams.delete(name);
      await nats.addStream(name);
      for (const number of range(0, count)) await nats.jetStream.publish(`${name}.x`, String(number));
      await admin.connectors.resume(name);
      await soon(async () => expect(await textsIn(name)).toEqual(['a', 'b', ...range(0, count).map(String)]));
    },
  );

  test('says so if its stream is missing, or would delete what it has not read', async () => {
    await source('queue');
    const failure = async () => (await admin.connectors.get('queue')).failure;
    await soon(async () => expect(await failure()).toMatch(/^NATS at 127.0.0.1:\d+: stream not found$/));
    await nats.addStream('queue', { retention: 'interest' });
    await soon(async () =>
      expect(await failure()).toContain('has interest retention, and a connector needs limits'),
    );
  });
});

describe.concurrent('a JetStream sink', () => {
  test('carries keys, tombstones and headers, none of which the server obeys', async () => {
    await nats.addStream('labelled', { allow_rollup_hdrs: true });
    await sink('labelled');
    const producer = await client.producer('labelled', { compression: 'zstd' });
    await producer.send('one', { key: 'k', properties: { plain: 'é', lines: 'a\r\nNats-Rollup: all' } });
    await producer.send(null, { key: ' k', properties: { 'Nats-Rollup': 'all' } });
    await lettersAfter('labelled', { moved: 2 });
    const seen = (await nats.messagesOf('labelled')).map((message) => {
      const own = message.headers.keys().filter((name) => !name.startsWith('Nats-'));
      return [message.string(), Object.fromEntries(own.map((name) => [name, message.headers.get(name)]))];
    });
    expect(seen).toEqual([
      ['one', { plain: 'é', 'lines-Base64': btoa('a\r\nNats-Rollup: all'), 'Varve-Key': 'k' }],
      ['', { 'Varve-Header-Nats-Rollup': 'all', 'Varve-Key-Base64': btoa(' k'), 'Varve-Tombstone': 'true' }],
    ]);
  });

  test('dead-letters what NATS can never take, with the reason, and goes on', async () => {
    await nats.addStream('picky', { subjects: ['picky.*'], max_msg_size: 10_000 });
    await sink('picky', { subject: 'picky.{key}' });
    const producer = await client.producer('picky');
    await producer.sendAll([
      { value: 'no key' },
      { value: 'a command', key: 'a 0\r\n\r\nPUB picky.b' },
      { value: 'a wildcard', key: '>' },
      { value: 'two tokens', key: 'a.b' },
      { value: 'a name', key: 'a', properties: { 'x: y': 'z' } },
      { value: Buffer.alloc(20_000), key: 'a' },
      { value: Buffer.alloc(2_000_000), key: 'a' },
      { value: 'good', key: 'a' },
    ]);
    const letters = await lettersAfter('picky', { moved: 1, deadLettered: 7 });
    expect(reasonsOf(letters)).toEqual([
      'it has no key, which the subject needs',
      ...Array(2).fill('its key cannot be part of a subject'),
      'the stream does not take the subject picky.a.b',
      "a header's name is not one that NATS takes",
      "it is over the stream's limit on a message",
      "it is over the server's max_payload",
    ]);
    expect([String(letters[3].data), letters[3].key, letters[3].properties.VARVE_ORIGIN]).toEqual([
      'two tokens',
      'a.b',
      'persistent://public/default/picky 3',
    ]);
    expect((await nats.messagesOf('picky')).map((message) => message.string())).toEqual(['good']);

    await nats.manager.streams.update('picky', { subjects: ['picky.>'] });
    await producer.send('taken now', { key: 'a.b' });
    expect(await lettersAfter('picky', { moved: 2, deadLettered: 7 })).toHaveLength(7);
  });

  test('waits for a full stream, and lets nothing overtake what that refused', async () => {
    await nats.addStream('full', { max_bytes: 3000, discard: 'new' });
    await (await client.producer('full')).sendAll(
      ['a', 'b'.repeat(5000), 'c'].map((value) => ({ value, key: 'k' })),
    );
    await sink('full');
    await soon(async () =>
      expect((await admin.connectors.get('full')).failure).toContain('maximum bytes exceeded'),
    );
    await nats.manager.streams.update('full', { max_bytes: -1 });
    await soon(async () => expect(await nats.countOf('full')).toBe(3));
    expect((await nats.messagesOf('full')).map((message) => message.string()[0])).toEqual(['a', 'b', 'c']);
  });
});
