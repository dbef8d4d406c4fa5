import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createAdmin } from '@varve/client';
import { KiB } from '@varve/runtime';
import { S3Store } from '@varve/runtime/s3';
import { eventually, HttpFaultProxy, S3Server, temporaryDirectory } from '@varve/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { Standalone } from '../../src/standalone.ts';
import { launchVarve } from '../../src/varve-process.ts';
import { fileWith } from '../support/file-with.ts';
import { runKcat } from '../support/kcat.ts';

const AT_ONCE = { 'storage.class': 'tiered', 'local.retention.ms': 0, 'segment.ms': '1s' };
const SLOW_DOWN = { status: 503, body: '<Error><Code>SlowDown</Code><Message>Not now</Message></Error>' };
const BATCH_BY_BATCH = ['-X', 'batch.num.messages=16', '-X', 'max.in.flight=1'];
const OUTAGE_MS = 20_000;
const PATIENCE_MS = 90_000;

const s3 = await S3Server.start();
afterAll(() => s3.stop());

const valuesOf = (from, to, bytes = 100) =>
  Array.from({ length: to - from }, (_, index) => String(from + index).padEnd(bytes, '.'));

async function outcomeOf(child) {
  let output = '';
  child.follow((text) => {
    output += text;
  });
  return { code: (await child.exited).code, output };
}

/** A standalone server, with a folder of the bucket to itself, and a proxy on its way there. */
async function stage(
  folder,
  onTestFinished,
  { objectStore = `s3://${s3.bucket}/${folder}`, dataDirectory = undefined, variables = {} } = {},
) {
  const proxy = await HttpFaultProxy.start(s3.port);
  const env = { ...s3.environment(proxy.port), ...variables };
  const server = await Standalone.start({
    dataDirectory,
    env,
    args: objectStore ? ['--object-store', objectStore] : [],
  });
  const client = await connect(server.pulsarUrl, { onWarning: () => {} });
  const endpoint = `http://${s3.host}:${s3.port}`;
  const bucket = new S3Store({
    bucket: s3.bucket,
    folder,
    client: { endpoint, region: 'us-east-1', credentials: s3.credentials },
  });
  onTestFinished(async () => {
    await client.close();
    await server.kill();
    await proxy.close();
    bucket.close();
  });
  const { topics } = createAdmin(server.httpUrl);
  const storageOf = async (topic) => (await topics.stats(topic))[0].storage;
  return {
    ...{ server, proxy, bucket, topics, storageOf },
    varve: (...args) => outcomeOf(launchVarve(args, { env: { ...env, VARVE_URL: server.httpUrl } })),
    segments: async () => (await bucket.list('')).filter(({ key }) => key.endsWith('.seg')),
    offloaded: (topic) =>
      eventually(async () => (await storageOf(topic)).localBytes === 0, 'the offload', PATIENCE_MS),
    metrics: async () => (await fetch(`${server.httpUrl}/metrics`)).text(),
    async restart() {
      await server.kill();
      await server.restart();
    },
    async publish(topic, values) {
      await using producer = await client.producer(topic);
      await producer.sendAll(values.map((value) => ({ value: Buffer.from(value) })));
    },
    async publishAsKafka(topic, values, flags) {
      const lines = fileWith(`${values.join('\n')}\n`);
      await runKcat(server.kafkaAddress, '-P', '-t', topic, ...flags, '-l', lines);
    },
    async read(topic, count) {
      await using reader = await client.reader(topic);
      const values = [];
      while (values.length < count) values.push(Buffer.from((await reader.receive()).value).toString());
      return values;
    },
    async readAsKafka(topic) {
      return (await runKcat(server.kafkaAddress, '-Ceq', '-t', topic)).trimEnd().split('\n');
    },
  };
}

function inProfile() {
  const { accessKeyId, secretAccessKey } = s3.credentials;
  const profile = `[ours]\naws_access_key_id=${accessKeyId}\naws_secret_access_key=${secretAccessKey}\n`;
  return { AWS_PROFILE: 'ours', AWS_SHARED_CREDENTIALS_FILE: fileWith(profile) };
}

/** As on EKS, with a stand-in for the token service that trades one token for the server's keys. */
async function byWebIdentity(onTestFinished) {
  const keys = `<AccessKeyId>${s3.credentials.accessKeyId}</AccessKeyId>
    <SecretAccessKey>${s3.credentials.secretAccessKey}</SecretAccessKey>`;
  const result = `<AssumeRoleWithWebIdentityResult><Credentials>${keys}</Credentials></AssumeRoleWithWebIdentityResult>`;
  const service = createServer(async (request, response) => {
    const form = new URLSearchParams(Buffer.concat(await request.toArray()).toString());
    response.statusCode = form.get('WebIdentityToken') === 'the-token' ? 200 : 403;
    response.end(`<AssumeRoleWithWebIdentityResponse>${result}</AssumeRoleWithWebIdentityResponse>`);
  });
  await once(service.listen(0, s3.host), 'listening');
  onTestFinished(() => void service.close());
  return {
    AWS_ROLE_ARN: 'arn:aws:iam::000000000000:role/varve',
    AWS_WEB_IDENTITY_TOKEN_FILE: fileWith('the-token'),
    AWS_ENDPOINT_URL_STS: `http://${s3.host}:${service.address().port}`,
  };
}

describe.concurrent('a tiered topic', () => {
  test.for([
    ['profile', inProfile],
    ['web-identity', byWebIdentity],
  ])('is copied with credentials from a %s', async ([name, source], { onTestFinished }) => {
    const variables = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '', ...(await source(onTestFinished)) };
    const { topics, ...at } = await stage(name, onTestFinished, { variables });
    await topics.create('t', { settings: AT_ONCE });
    await at.publish('t', ['one']);
    await at.offloaded('t');
    expect(await at.segments()).toHaveLength(1);
  });

  test('is read from S3 through both protocols, once, and is deleted from there', async ({
    onTestFinished,
  }) => {
    const { topics, proxy, server, ...at } = await stage('both', onTestFinished);
    await topics.create('t', { settings: { ...AT_ONCE, 'segment.ms': '1h', 'local.retention.ms': '2s' } });
    const values = valuesOf(0, 20_000, 1000);
    await at.publish('t', values.slice(0, 19_000));
    await at.publishAsKafka('t', values.slice(19_000), ['-z', 'lz4']);
    await at.offloaded('t');
    expect(await at.metrics()).toMatch(
      /^varve_object_requests_total\{kind="complete_upload",outcome="ok"\} [1-9]/m,
    );
    expect((await at.varve('storage', 'status', 't')).output).toMatch(
      /tiered +0 B +1\d.* MiB +0 B +up to date/,
    );

    await at.restart();
    expect(await at.read('t', values.length)).toEqual(values);
    const requests = proxy.requests.length;
    expect(await at.readAsKafka('t')).toEqual(values);
    expect(proxy.requests).toHaveLength(requests);
    expect(await at.varve('storage', 'audit', '--verify')).toMatchObject({
      code: 0,
      output: expect.stringContaining('Nothing is orphaned'),
    });

    await topics.delete('t', { force: true });
    await eventually(async () => (await at.segments()).length === 0, 'the objects to go');
  });

  test.for([
    ['answers 503', (proxy) => Object.assign(proxy, { answer: SLOW_DOWN })],
    ['does not answer', (proxy) => Object.assign(proxy, { delayMs: 2 * OUTAGE_MS })],
  ])(
    'is published to, through a restart, and keeps its ledgers while S3 %s',
    async ([what, strike], { onTestFinished }) => {
      const { topics, proxy, ...at } = await stage(what.replaceAll(' ', '-'), onTestFinished);
      await topics.create('t', { settings: AT_ONCE });
      await at.publish('t', valuesOf(0, 10));
      await at.offloaded('t');
      const { offloadedBytes } = await at.storageOf('t');

      strike(proxy);
      const endMs = performance.now() + OUTAGE_MS;
      let count = 10;
      for (; count < 100 || performance.now() < endMs; count += 10) {
        if (count === 50) await at.restart();
        await at.publish('t', valuesOf(count, count + 10));
        await sleep(500);
      }
      expect(await at.storageOf('t')).toMatchObject({ offloadedBytes, localOffset: 10, isCopying: true });
      expect(await at.metrics()).toMatch(/^varve_uncopied_bytes [1-9]/m);
      if (proxy.answer)
        expect((await at.varve('doctor')).output).toMatch(
          /cannot be moved to the object store.*503 SlowDown/s,
        );
      expect((await topics.read('t', { from: 10, limit: 1000 })).messages).toHaveLength(count - 10);

      Object.assign(proxy, { answer: undefined, delayMs: 0 });
      await at.offloaded('t');
      await at.restart();
      expect(await at.read('t', count)).toEqual(valuesOf(0, count));
    },
  );

  test('keeps local.retention.bytes on bookies, however long local.retention.ms is', async ({
    onTestFinished,
  }) => {
    const { topics, ...at } = await stage('by-size', onTestFinished);
    const sizes = { 'segment.bytes': '64KiB', 'local.retention.bytes': '256KiB' };
    await topics.create('t', {
      settings: { 'storage.class': 'tiered', 'local.retention.ms': '1d', ...sizes },
    });
    const values = valuesOf(0, 1000, KiB);
    await at.publishAsKafka('t', values, BATCH_BY_BATCH);
    await eventually(
      async () => (await at.storageOf('t')).localBytes < 512 * KiB,
      'ledgers to go',
      PATIENCE_MS,
    );
    await at.restart();
    expect(await at.readAsKafka('t')).toEqual(values);
    expect((await at.storageOf('t')).localBytes).toBeGreaterThan(128 * KiB);
  });

  test('has its history copied no faster than --backfill-rate, and shows how far that is', async ({
    onTestFinished,
  }) => {
    const { topics, ...at } = await stage('backfill', onTestFinished, {
      variables: { VARVE_BACKFILL_RATE: '256KiB' },
    });
    await topics.create('t', { settings: { 'segment.bytes': '128KiB' } });
    const values = valuesOf(0, 2048, KiB);
    await at.publishAsKafka('t', values, BATCH_BY_BATCH);
    await at.restart();
    const beganAtMs = performance.now();
    await topics.set('t', AT_ONCE);
    await eventually(async () => (await at.segments()).length > 1, 'the copying to begin');
    expect((await at.varve('storage', 'status', 't')).output).toMatch(/copying: [1-9]\d?%, with .*iB to go/);
    await at.offloaded('t');
    // Eight seconds' worth, of which the last segment's share is not waited out.
    expect(performance.now() - beganAtMs).toBeGreaterThan(4000);
    expect(await at.readAsKafka('t')).toEqual(values);
  });

  test('comes back from the bucket alone, on a new server', async ({ onTestFinished }) => {
    const first = await stage('phoenix', onTestFinished);
    await first.topics.create('t', { settings: AT_ONCE });
    await first.publish('t', valuesOf(0, 500));
    await first.offloaded('t');
    const { messages } = await first.topics.read('t');
    await first.server.kill();

    const dataDirectory = join(temporaryDirectory(), 'new');
    const restore = ['restore', '--object-store', 's3://varve/phoenix', '--data-dir', dataDirectory];
    expect(await first.varve(...restore)).toMatchObject({
      code: 0,
      output: expect.stringMatching(/public\/default\/t +0-499/),
    });
    expect(await first.varve(...restore)).toMatchObject({
      code: 2,
      output: expect.stringContaining('already'),
    });
    const second = await stage('phoenix', onTestFinished, { dataDirectory });
    expect((await second.topics.read('t')).messages).toEqual(messages);
    await second.publish('t', valuesOf(500, 510));
    expect(await second.readAsKafka('t')).toEqual(valuesOf(0, 510));
  });

  test("is kept in standalone's own folder by default, where damage is an error that names the file", async ({
    onTestFinished,
  }) => {
    const { topics, server, ...at } = await stage('unused', onTestFinished, { objectStore: '' });
    await topics.create('t', { settings: { 'segment.bytes': '1KiB', 'local.retention.ms': 0 } });
    for (let from = 0; from < 60; from += 20) await at.publish('t', valuesOf(from, from + 20));
    expect((await at.varve('storage', 'offload', 't')).code).toBe(0);
    await eventually(async () => (await at.storageOf('t')).localOffset > 0, 'the offload');
    const folder = join(server.dataDirectory, 'objects');
    const [name] = readdirSync(folder, { recursive: true })
      .filter((path) => path.endsWith('.seg'))
      .sort();
    writeFileSync(join(folder, name), readFileSync(join(folder, name)).fill(0, 100, 101));

    await at.restart();
    await expect(topics.read('t')).rejects.toThrow(`${name} is damaged`);
    expect(await at.varve('storage', 'audit', 't', '--verify')).toMatchObject({
      code: 1,
      output: expect.stringContaining(`${name} is damaged`),
    });
    expect((await at.varve('loss', 'skip', 't', '--all', '--reason', 'a test')).code).toBe(0);
    expect((await at.readAsKafka('t')).slice(-20)).toEqual(valuesOf(40, 60));
  });
});
