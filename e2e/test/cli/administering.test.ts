import { eventually, freePort } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { fileWith } from '../support/file-with.ts';
import { numbered, take } from '../support/messages.ts';
import { useTerminal } from './terminal.ts';

const varve = useTerminal();

describe.concurrent('the command', () => {
  test('manages tenants and namespaces, whose settings are inherited', async () => {
    expect(await varve.ok('tenant create shop --set retention.ms=30d')).toBe('Created the tenant shop\n');
    expect(await varve.json('namespace create shop/eu --bundles 2 --set retention.bytes=1GiB')).toEqual({
      name: 'shop/eu',
      bundles: 2,
    });
    expect(await varve.ok('tenant list')).toBe('TENANT\npublic\nshop\n');
    expect(await varve.json('namespace list shop')).toEqual([{ name: 'shop/eu' }]);
    expect(await varve.ok('tenant set shop --set deduplication=true')).toMatch(
      /^deduplication +true +tenant$/m,
    );
    expect(await varve.ok('tenant show shop')).toMatch(/^retention.ms +30d +tenant$/m);
    expect(await varve.ok('namespace show shop/eu')).toMatch(
      /30d +tenant\nretention.bytes +1GiB +namespace\n/,
    );
    await varve.fails('tenant delete shop', 1, /still has namespaces.*use --force/);
    expect(await varve.json('namespace delete shop/eu')).toEqual({ deleted: 'shop/eu' });
    await varve.admin.namespaces.create('shop/us');
    expect(await varve.ok('tenant delete shop --force')).toBe('Deleted the tenant shop\n');
  });

  test('creates, sets, grows and deletes a topic', async () => {
    await varve.admin.namespaces.create('public/life');
    const topic = 'public/life/orders';
    const config = fileWith('\uFEFFpartitions: 2\r\n\r\nset:\r\n  retention.ms: 1h\r\n  segment.bytes: 1MiB');
    expect(await varve.ok(`topic create ${topic} --config ${config}`)).toBe(
      `Created persistent://${topic} with 2 partitions\n`,
    );
    await varve.fails(`topic create ${topic}`, 5, /exists already/);
    expect(await varve.json(`topic set ${topic} --set message.ttl.ms=7d --unset retention.ms`)).toMatchObject(
      {
        'message.ttl.ms': { value: 604_800_000, from: 'topic' },
        'retention.ms': { from: 'cluster' },
      },
    );
    expect(await varve.ok(`topic settings ${topic}`)).toMatch(/^segment.bytes +1MiB +topic$/m);
    expect(await varve.ok(`topic grow ${topic} --partitions 3`)).toMatch(/3 partitions\nWarning: .*same key/);
    expect(await varve.ok('topic list public/life')).toMatch(/^TOPIC +PARTITIONS\n\S+orders {2}3\n$/);
    await varve.ok(`topic delete ${topic}`);
    await varve.fails(`topic show ${topic}`, 4, /does not exist/);
  });

  test('warns that a topic on bookies alone is no table', async () => {
    expect(await varve.run('topic create no-table --set table.enable=true')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('does nothing until storage.class'),
    });
    expect(await varve.run('topic set no-table --set storage.class=tiered')).toMatchObject({
      code: 0,
      stderr: '',
    });
  });

  test('truncates, terminates and shows a topic', async () => {
    await varve.publish('log', numbered(10));
    await varve.admin.subscriptions.create('log', 'audit', { from: 'earliest' });
    expect(await varve.ok('topic truncate log --before 4')).toBe('log now starts at offset 4\n');
    expect(await varve.json('topic terminate log')).toEqual({ endOffsets: [10] });
    expect(await varve.ok('topic show log')).toMatch(/\n- +4 +10 .* terminated\n\n.*\naudit +- +0 +6 /);
  });

  test('shows lag, and moves a subscription', async () => {
    await varve.publish('jobs', [...numbered(9), '\u001b[2J']);
    expect(await varve.ok('subscription create jobs s --from 2')).toMatch(/lag of 8 messages/);
    expect(await varve.json('subscription skip jobs s --count 3')).toMatchObject({ lag: 5 });
    expect(await varve.ok('subscription skip jobs s --to 8')).toMatch(/lag of 2 messages/);
    expect(await varve.ok('subscription peek jobs s --count 2')).toMatch(/\n- +8 .* 8\n- +9 .* \\x1b\[2J\n$/);
    expect(await varve.ok('subscription reset jobs s --to 2020-01-31')).toMatch(/lag of 10 messages/);
    await using _consumer = await varve.client.consumer('jobs', { subscription: 's', name: 'worker' });
    expect(await varve.ok('subscription list jobs')).toMatch(/^s +exclusive +1 +10 /m);
    expect(await varve.ok('subscription show jobs s')).toMatch(/^worker +127.0.0.1:\d+ +- +active/m);
    await varve.fails('subscription delete jobs s', 1, /has consumers.*use --force/);
    expect(await varve.ok('subscription delete jobs s --force')).toBe('Deleted the subscription s\n');
  });

  test('sets a dead-letter policy, and sends the letters back', async () => {
    await varve.admin.subscriptions.create('bills', 's');
    expect(await varve.ok('subscription dead-letter bills s --max-deliveries 1 --topic morgue')).toBe(
      'A message that fails 1 time goes to persistent://public/default/morgue\n',
    );
    await using consumer = await varve.client.consumer('bills', { subscription: 's', type: 'shared' });
    await varve.publish('bills', ['poison']);
    consumer.nack(await consumer.receive(), { delayMs: 0 });
    await eventually(async () => (await varve.stored('morgue').catch(() => [])).length === 1, 'the letter');
    expect(await varve.ok('subscription redrive bills s')).toBe('Sent 1 dead letter back\n');
    expect(String((await consumer.receive()).value)).toBe('poison');
    expect(await varve.json('subscription dead-letter bills s --remove')).toBeNull();
  });

  test('does not let a slip in the name pass for a dead-letter policy', async () => {
    await varve.admin.topics.create('slip');
    const command = 'subscription dead-letter slip biling';
    await varve.fails(command, 4, /has no subscription "biling"/);
    expect(await varve.ok(`${command} --max-deliveries 3`)).toMatch(/Warning: .*biling does not exist yet/);
  });

  test('explains a stuck subscription first', async () => {
    await varve.admin.subscriptions.create('stuck', 'a-done');
    await varve.admin.subscriptions.create('stuck', 'idle');
    await varve.publish('stuck', ['waiting']);
    await varve.admin.subscriptions.skip('stuck', 'a-done', { to: 'latest' });
    expect(await varve.ok('explain stuck')).toMatch(
      /^Something is stuck.*\n\nSubscription idle: STUCK\n.*1 unacknowledged message.*\n {2}No consumer is connected.\n\nSubscription a-done\n.*\n\nDisk\n/,
    );
  });

  test('explains which Key_Shared consumer holds which key, and for how long', async () => {
    const join = (name) => varve.client.consumer('held', { subscription: 's', type: 'keyShared', name });
    await using producer = await varve.client.producer('held');
    const sendKeys = () => producer.sendAll(numbered(40).map((value) => ({ value, key: `k${value}` })));
    await using sleeper = await join('sleeper');
    await sendKeys();
    await take(sleeper, 40);
    await using _newcomer = await join('newcomer');
    await sendKeys();
    // The key of offset N is kN. The second round may not have been read yet.
    await expect
      .poll(() => varve.ok('explain held'), { timeout: 20_000 })
      .toMatch(
        /Subscription s: STUCK\n.*"sleeper \(127\.0\.0\.1:\d+\)" has held offset (\d+), with the key "k\1", for [1-9][\d.]* m?s\. The key has moved to another consumer, which waits for this with 1 message\./s,
      );
  });

  test("takes nothing from a server's variables", async () => {
    const env = { VARVE_SET: 'retention.ms=1s', VARVE_CONFIG: fileWith('data-dir: /srv') };
    await varve.ok('topic create plain', { env });
    expect((await varve.admin.topics.settings('plain'))['retention.ms'].from).toBe('cluster');
  });

  test.for(['topic list', 'produce t', 'cluster status'])(
    'says when no broker answers %s',
    async (command) => {
      const url = `127.0.0.1:${await freePort()}`;
      await varve.fails(
        `${command} --url ${url}`,
        3,
        /cannot reach a broker at .*ECONNREFUSED.*varve standalone/,
      );
    },
  );

  test.for([
    ['topic set t --set retension.ms=1d', /did you mean retention.ms\?/],
    ['topic set t --unset retension.ms', /did you mean retention.ms\?/],
    ['topic truncate t', /--before is missing/],
    ['topic list --url pulsar://localhost:6650', /HTTP address/],
    ['namespace delete public/..', /cannot be named in a URL/],
    ['subscription skip t s --to 1 --count 1', /conflict/],
    ['subscription lits t', /did you mean list\?/],
  ])('refuses %s', ([command, complaint]) => varve.fails(command, 2, complaint));

  test('has help with examples', async () => {
    expect(await varve.ok('--help')).toMatch(/standalone.*produce.*explain.*Examples:/s);
    expect(await varve.ok('subscription reset --help')).toMatch(/--to <position>.*Examples:\n {2}varve sub/s);
  });
});
