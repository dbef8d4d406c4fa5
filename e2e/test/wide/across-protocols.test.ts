import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { KiB, MiB } from '@varve/runtime';
import { afterAll, expect, test } from 'vitest';
import { pythonWithClient, pythonWithKafkaClient } from '../../src/clients/python.ts';
import { Standalone } from '../../src/standalone.ts';
import { launchVarve } from '../../src/varve-process.ts';
import { varve } from '../support/varve.ts';

const PROGRAM = fileURLToPath(new URL('../../python/across.py', import.meta.url));
const TIME = 1_700_000_000_000;

const base64 = (data) => Buffer.from(data).toString('base64');
const digestsOf = (records) => records.map(({ value }) => createHash('sha1').update(value).digest('hex'));
const numbered = (count, record) => Array.from({ length: count }, (_, number) => record(number));

/** Returns the function that has the official client do a job. The client ends with its input. */
function startSide({ python }, protocol, address) {
  const child = spawn(python, [PROGRAM, protocol, address], { stdio: ['pipe', 'pipe', 'inherit'] });
  afterAll(() => void child.kill());
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (job) => {
    child.stdin.write(`${JSON.stringify(job)}\n`);
    const { done, value } = await answers.next();
    if (done) throw new Error(`the ${protocol} client has ended`);
    return JSON.parse(value);
  };
}

const [server, withPulsar, withKafka] = await Promise.all([
  Standalone.start(),
  pythonWithClient(),
  pythonWithKafkaClient(),
]);
afterAll(() => server.kill());
const pulsar = startSide(withPulsar, 'pulsar', server.pulsarUrl);
const kafka = startSide(withKafka, 'kafka', server.kafkaAddress);

const http = (path) => fetch(`${server.httpUrl}${path}`);

test("Kafka's batches of every codec reach each type of subscription, and are acknowledged one by one", async () => {
  const topic = 'from-kafka';
  const expected = [];
  for (const compression of ['none', 'gzip', 'snappy', 'lz4', 'zstd']) {
    const fields = (number) => ({ value: base64(compression.repeat(number)), time: TIME + number });
    const record = (number) => ({
      ...fields(number),
      key: base64(`k${number}`),
      headers: [['é', base64('ü')]],
    });
    expect(await kafka({ topic, compression, records: numbered(20, record) })).toHaveLength(20);
    expected.push(
      ...numbered(20, (number) => ({ ...fields(number), key: `k${number}`, properties: { é: 'ü' } })),
    );
  }
  for (const kind of ['Exclusive', 'Shared', 'KeyShared']) {
    expect(await pulsar({ topic, kind, count: 30 })).toEqual(expected.slice(0, 30));
    expect(await pulsar({ topic, kind, count: 70 })).toEqual(expected.slice(30));
  }
});

test('a lone record reaches a consumer with no queue, the admin API and the command', async () => {
  const topic = 'lone';
  await kafka({
    topic,
    records: [{ key: '/wA=', value: base64('v'), headers: [['id', 'gAE=']], time: TIME }],
  });
  const properties = { id: 'gAE=', 'varve.headers': '[{"name":"id","valueBase64":"gAE="}]' };
  expect(await pulsar({ topic, count: 1, queue: 0 })).toEqual([
    { key: '/wA=', value: base64('v'), properties, time: TIME },
  ]);

  const examined = await http(`/admin/v2/persistent/public/default/${topic}/examinemessage`);
  expect([examined.headers.get('X-Pulsar-partition-key'), await examined.text()]).toEqual(['/wA=', 'v']);
  const command = launchVarve([
    'consume',
    topic,
    '--from-beginning',
    '--exit-at-end',
    '--url',
    server.httpUrl,
  ]);
  await command.exited;
  expect(command.output).toBe('v\n');
});

test('the command explains which subscription holds the disk, until that has caught up', async () => {
  const topic = 'held';
  const run = async (...args) => (await varve(...args, '--url', server.httpUrl)).stdout;
  const disk = async () => /^Disk.*\n.*/m.exec(await run('explain', topic))?.[0];
  const patiently = { timeout: 60_000 };
  const records = numbered(10, () => ({ value: base64(randomBytes(10 * KiB)) }));
  expect(await pulsar({ topic, records })).toEqual([]);
  // Each subscription is named after its type.
  await pulsar({ topic, kind: 'Exclusive', count: 10 });
  await pulsar({ topic, kind: 'Shared', count: 4 });

  const holder = /The subscription "Shared" holds 6\d(\.\d)? KiB, from offset 4\./.source;
  const retained = /It stores 10\d(\.\d)? KiB, [^.]+\. retention\.ms, at 7 d, keeps [^"]+ more\./.source;
  await expect.poll(disk, patiently).toMatch(new RegExp(`^Disk\n  ${retained} ${holder}$`));

  await run('topic', 'set', topic, '--set', 'retention.ms=0');
  const stuck = `^Disk: STUCK\n[^"]+ no longer needs its oldest segment\\. ${holder} Consume or skip`;
  await expect.poll(disk, patiently).toMatch(new RegExp(stuck));

  await pulsar({ topic, kind: 'Shared', count: 6 });
  await expect.poll(disk, patiently).toMatch(/^Disk\n.*(Nothing holds it|It stores nothing)/);
});

test('a compressed batch of more than a Pulsar frame arrives whole', async () => {
  const topic = 'inflating';
  const sizes = [...numbered(8, () => 700 * KiB), 6 * MiB];
  const records = sizes.map((size, number) => ({ value: base64(Buffer.alloc(size, number)) }));
  await kafka({ topic, compression: 'zstd', records });
  expect(digestsOf(await pulsar({ topic, count: records.length }))).toEqual(digestsOf(records));
});

test("Pulsar's messages and batches of every codec reach a Kafka consumer at dense offsets", async () => {
  const topic = 'from-pulsar';
  const fields = (number) => ({ value: base64('v'.repeat(number)), time: TIME + number });
  const records = numbered(5, (number) => ({ ...fields(number), key: `k${number}`, properties: { é: 'ü' } }));
  for (const compression of ['NONE', 'LZ4', 'ZLib', 'ZSTD', 'SNAPPY']) {
    for (const batch of [true, false])
      expect(await pulsar({ topic, records, compression, batch })).toEqual([]);
  }
  const record = (offset) => ({
    ...fields(offset % 5),
    offset,
    key: base64(`k${offset % 5}`),
    headers: [['é', base64('ü')]],
  });
  expect(await kafka({ topic, count: 50 })).toEqual(numbered(50, record));
});

test('a chunked message is one record, at the offset of its last chunk', async () => {
  const topic = 'chunked';
  const records = ['before', randomBytes(11 * MiB), 'after'].map((data) => ({ value: base64(data) }));
  expect(await pulsar({ topic, records, compression: 'LZ4' })).toEqual([]);
  const read = await kafka({ topic, count: 3 });
  expect(read.map(({ offset }) => offset)).toEqual([0, 3, 4]);
  expect(digestsOf(read)).toEqual(digestsOf(records));
  expect(await (await http('/metrics')).text()).toContain('\nvarve_unmapped_total 0\n');
});
