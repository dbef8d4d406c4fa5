import { eventually } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { fileWith } from '../support/file-with.ts';
import { numbered } from '../support/messages.ts';
import { useTerminal } from './terminal.ts';

const varve = useTerminal();
const pairs = (messages) => messages.map(({ key, value }) => [key, value]);

describe.concurrent('produce', () => {
  test('splits keys at the first separator, and reads a file as PowerShell saves it', async () => {
    const file = fileWith(Buffer.from('\uFEFFtea\t2\t50\r\n\r\n\tno key\r\n🌊\t é ', 'utf16le'));
    expect(await varve.ok(`produce keyed --file ${file} --key-separator \\t`)).toBe('Stored 3 messages\n');
    expect(pairs(await varve.stored('keyed'))).toEqual([
      ['tea', '2\t50'],
      [undefined, 'no key'],
      ['🌊', ' é '],
    ]);
  });

  test('sends JSON Lines as written, keyed by a field', async () => {
    const lines = ['{"who":"ann","n":12345678901234567890}', '{"who": 7}'];
    const input = `\uFEFF${lines.join('\r\n')}`;
    expect(await varve.json('produce lines --format jsonl --key-field who', { input })).toEqual({
      stored: 2,
    });
    expect(pairs(await varve.stored('lines'))).toEqual([
      ['ann', lines[0]],
      ['7', lines[1]],
    ]);
  });

  test('takes what "consume --json" prints, which is what the API shows', async () => {
    await varve.publish('original', [
      { value: 'text\n', key: 'k', properties: JSON.parse('{"a":"b","__proto__":"c"}'), eventTime: 1000 },
      { value: Buffer.from([0xff, 0]), key: Buffer.from([0xfe]) },
      { value: null, key: 'gone' },
    ]);
    const input = await varve.ok('consume original --from-beginning --exit-at-end --json');
    const original = await varve.stored('original');
    expect(Object.keys(original[0].properties)).toEqual(['a', '__proto__']);
    expect(input.trimEnd().split('\n').map(JSON.parse)).toEqual(original);
    await varve.ok('produce copy --format messages', { input });
    const contents = ({ id, publishTime, producer, ...rest }) => rest;
    expect((await varve.stored('copy')).map(contents)).toEqual(original.map(contents));
  });

  test('splits a large message on request', async () => {
    const input = `${'x'.repeat(70_000)}\n`;
    await varve.ok('produce chunked --chunking', { input });
    expect(await varve.ok('consume chunked --from-beginning --count 1')).toBe(input);
  });

  test('stores nothing from an empty file', async () => {
    expect(await varve.ok(`produce empty --file ${fileWith('')}`)).toBe('Stored 0 messages\n');
  });

  test('streams more than its heap could hold', async () => {
    const input = `${'x'.repeat(999)}\n`.repeat(80_000);
    const env = { NODE_OPTIONS: '--max-old-space-size=56' };
    expect(await varve.json('produce bulk', { input, env })).toEqual({ stored: 80_000 });
  });

  test.for([
    [
      'bad-json',
      '--format jsonl',
      '1\n\n{"a":\n2',
      2,
      /line 3 is not JSON.* Stored 1 message, with all through line 1/,
    ],
    ['no-separator', '--key-separator :', 'a:1\nb\nc:3', 2, /line 2 has no ":".* Stored 1 message/],
    [
      'too-large',
      '--format text',
      `a\n${'x'.repeat(70_000)}`,
      1,
      /line 2 .*add --chunking. Stored 1 message/,
    ],
  ])('stops at a bad line, and says what is stored: %s', async ([topic, flags, input, code, complaint]) => {
    await varve.fails(`produce ${topic} ${flags}`, code, complaint, { input });
    expect(await varve.stored(topic)).toHaveLength(1);
  });

  test.for([
    ['refused', () => varve.admin.topics.terminate('refused'), 1, /terminated.* Stored 1 message/],
    ['interrupted', (run) => run.child.kill('SIGINT'), 130, /stopped by SIGINT. Stored 1 message/],
  ])('ends while its input is still open, when %s', async ([topic, disturb, code, complaint]) => {
    await varve.admin.topics.create(topic);
    const run = varve.start(`produce ${topic}`);
    run.child.stdin.write('first\n');
    await eventually(async () => (await varve.stored(topic)).length === 1, 'the first line to be stored');
    await disturb(run);
    if (code === 1) run.child.stdin.write('second\n');
    expect(await run.ended).toEqual({ code, stdout: '', stderr: expect.stringMatching(complaint) });
  });

  test.for([
    ['produce t --file /nowhere/at/all', /cannot read .*; check --file/],
    ['produce t --key-field id', /add --format jsonl/],
  ])('refuses %s', ([command, complaint]) => varve.fails(command, 2, complaint));
});

describe.concurrent('consume', () => {
  test('starts at an offset inside a batch, and refuses one past the end', async () => {
    await varve.publish(
      'batch',
      numbered(10).map((value) => ({ value, key: `k${value}` })),
    );
    expect(await varve.ok('consume batch --from 7 --count 2 --offsets --keys')).toBe('7\tk7\t7\n8\tk8\t8\n');
    await varve.fails('consume batch --from 11', 1, /offset 11 is past the end .* which is 10/);
    await varve.admin.topics.truncate('batch', 9);
    expect(await varve.run('consume batch --from 2 --exit-at-end --key-separator =')).toEqual({
      code: 0,
      stdout: 'k9=9\n',
      stderr: 'Offset 2 has been deleted, so reading starts at 9.\n',
    });
  });

  test('starts at a time', async () => {
    await varve.publish('timed', ['old']);
    const [{ publishTime }] = await varve.stored('timed');
    const after = new Date(Date.parse(publishTime) + 1);
    await eventually(() => new Date() > after, 'the clock to move');
    await varve.publish('timed', ['new']);
    expect(await varve.ok(`consume timed --from ${after.toISOString()} --exit-at-end`)).toBe('new\n');
    expect(await varve.ok('consume timed --from 1d --exit-at-end')).toBe('old\nnew\n');
  });

  test.for([
    ['tail', ''],
    ['tail-by-offset', ' --from 1'],
  ])('follows %s from the end, until it is interrupted', async ([topic, flags]) => {
    await varve.publish(topic, ['before']);
    const run = varve.start(`consume ${topic}${flags}`);
    await varve.untilConsuming(topic);
    // A reader pins its start just after it attaches, so it may pass the first of these by.
    await eventually(() => varve.publish(topic, ['after']).then(() => run.stdout !== ''), 'a message');
    run.child.kill('SIGINT');
    expect(await run.ended).toEqual({ code: 0, stdout: expect.stringMatching(/^(after\n)+$/), stderr: '' });
  });

  test('names partitions, and ends with a terminated topic', async () => {
    await varve.admin.topics.create('wide', { partitions: 2 });
    await varve.publish('wide-partition-0', ['a']);
    await varve.publish('wide-partition-1', ['b', 'c']);
    await varve.admin.topics.terminate('wide');
    const lines = (await varve.ok('consume wide --from-beginning --offsets')).trimEnd().split('\n');
    expect(lines.sort()).toEqual(['0:0\ta', '1:0\tb', '1:1\tc']);
  });

  test('with a subscription, acknowledges exactly what it printed', async () => {
    await varve.publish('work', numbered(5));
    const consume = 'consume work --subscription s --type keyShared --offsets';
    expect(await varve.ok(`${consume} --from-beginning --count 2`)).toBe('0\t0\n1\t1\n');
    expect(await varve.ok(`${consume} --exit-at-end`)).toBe('2\t2\n3\t3\n4\t4\n');
    expect(await varve.admin.subscriptions.get('work', 's')).toMatchObject({ lag: 0 });
  });

  test('is quiet when its pipe closes, and leaves the rest unacknowledged', async () => {
    await varve.publish('piped', ['unseen']);
    const run = varve.start('consume piped --from-beginning --subscription s');
    run.child.stdout.destroy();
    expect(await run.ended).toEqual({ code: 0, stdout: '', stderr: '' });
    expect(await varve.admin.subscriptions.get('piped', 's')).toMatchObject({ lag: 1 });
  });

  test('escapes what a terminal would obey, unless it is asked for the bytes', async () => {
    const binary = Buffer.from([0x9b, 0x41, 0xff]);
    await varve.publish('escapes', [{ key: 'a\n\u0007', value: '\u001b[2J\u009b\ré\t' }, { value: binary }]);
    const consume = 'consume escapes --from-beginning --exit-at-end';
    expect(await varve.ok(`${consume} --keys`)).toBe('a\\x0a\\x07\t\\x1b[2J\\x9b\\x0dé\t\n\t\\x9bA\\xff\n');
    expect(await varve.ok(`${consume} --json`)).toMatch(/^(\P{Cc}+\n){2}$/u);
    const raw = varve.start(`${consume} --raw`);
    await raw.ended;
    expect(raw.bytes).toEqual(
      Buffer.concat([Buffer.from('\u001b[2J\u009b\ré\t\n'), binary, Buffer.from('\n')]),
    );
  });

  test.for([
    ['consume absent --exit-at-end', 4, /absent does not exist/],
    ['consume t --from yesterday', 2, /--from cannot be "yesterday"; use earliest/],
    ['consume t --from 5 --subscription s', 2, /varve subscription reset/],
  ])('refuses %s', ([command, code, complaint]) => varve.fails(command, code, complaint));
});
