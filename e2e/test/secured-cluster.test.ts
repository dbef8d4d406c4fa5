import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { connectLedgers } from '@varve/cli/ledger';
import { connect } from '@varve/client';
import {
  CertificateAuthority,
  eventually,
  lastingPort,
  startZooKeeper,
  temporaryDirectory,
} from '@varve/testing';
import { afterAll, afterEach, describe, expect, onTestFinished, test } from 'vitest';
import { LocalCluster } from '../src/cluster/local-cluster.ts';
import { MEMBER_NAME, Security } from '../src/cluster/security.ts';
import { Standalone } from '../src/standalone.ts';
import { clusterForTest, showLogs } from './support/cluster.ts';
import { fileWith } from './support/file-with.ts';
import { readAll, texts } from './support/messages.ts';
import { expectOneLine } from './support/run-to-end.ts';
import { varve } from './support/varve.ts';

const PATIENCE_MS = 60_000;
const FREE_PORTS = ['--http-port', '0', '--grpc-port', '0'];
const EXPIRY = /^varve_tls_certificate_expiry_timestamp_seconds\{certificate="(\w+)"\} (\d+)/gm;

const [zooKeeper, security] = await Promise.all([startZooKeeper(), Security.create()]);
afterAll(() => zooKeeper.stop());
const tls = { ca: security.authority.root };

/** Publishes numbers one after another, until it is stopped. */
async function keepPublishing(url: string, topic: string) {
  const client = await connect(url, { tls, onWarning() {} });
  const producer = await client.producer(topic, { sendTimeoutMs: Number.POSITIVE_INFINITY });
  const state = { confirmed: 0, stopped: false };
  const publishing = (async () => {
    for (; !state.stopped; state.confirmed++)
      await Promise.all([producer.send(`${state.confirmed}`), sleep(20)]);
  })();
  return {
    goesOn(): Promise<unknown> {
      const wanted = state.confirmed + 5;
      return eventually(() => state.confirmed >= wanted, 'more receipts', PATIENCE_MS);
    },
    async stop(): Promise<string[]> {
      state.stopped = true;
      await publishing.finally(() => client.close());
      return Array.from({ length: state.confirmed }, (_, number) => `${number}`);
    },
  };
}

async function storedTexts(url: string, topic: string): Promise<string[]> {
  const client = await connect(url, { tls });
  onTestFinished(() => client.close());
  return texts(await readAll(await client.reader(topic)));
}

describe('a cluster with TLS, mutual authentication and a login, under traffic', async () => {
  const proxyPort = await lastingPort();
  const debug = ['--log-level', 'debug'];
  const settings = ['--set', 'deduplication=true,segment.bytes=1KiB', ...debug];
  const cluster = await LocalCluster.start({
    zooKeeper: [zooKeeper],
    security,
    brokers: 1,
    bookies: 4,
    broker: { args: settings },
    bookie: { args: debug },
  });
  afterAll(() => cluster.close());
  afterEach(({ task }) => void (task.result?.state === 'fail' && showLogs(cluster)));
  const [first] = cluster.brokers;
  const direct = await keepPublishing(first.pulsarUrl, 'direct');
  const second = await cluster.add('broker', { args: [...settings, '--proxy-port', String(proxyPort)] });
  const proxyUrl = second.process.detail('Proxy');
  const proxied = await keepPublishing(proxyUrl, 'proxied');
  const goesOn = () => Promise.all([direct.goesOn(), proxied.goesOn()]);
  const tool = (...args) => varve(...args, '--metadata', cluster.metadataUrl);
  const repairIsDone = () =>
    eventually(async () => (await cluster.status()).repair.idle, 'repair to end', PATIENCE_MS);

  test("the proxy reaches another broker's topic, and a topic is handed over", async () => {
    expect(proxyUrl).toBe(`pulsar+ssl://127.0.0.1:${proxyPort}`);
    for (const owner of [second, first]) {
      await cluster.unload('proxied', owner);
      expect((await cluster.ownerOf('proxied')).name).toBe(owner.name);
      await goesOn();
    }
  });

  test('every certificate is replaced, and a bad one is not taken', async () => {
    const daysLeft = async ({ httpUrl }) => {
      const metrics = await (await security.fetch(`${httpUrl}/metrics`)).text();
      const days = (seconds) => Math.round((seconds - Date.now() / 1000) / 86_400);
      return [...metrics.matchAll(EXPIRY)].map(([, use, seconds]) => `${use} ${days(seconds)}`).join();
    };
    writeFileSync(security.server.certFile, 'garbage');
    const complaint = `${security.server.certFile} holds no certificate`;
    await eventually(
      () => cluster.nodes.every(({ logs }) => logs.includes(complaint)),
      'a complaint',
      PATIENCE_MS,
    );
    expect(await daysLeft(first)).toBe('server 90,member 90');
    expect((await tool('doctor', ...security.toolArgs)).stdout).toContain(complaint);
    const asStranger = await tool('doctor', '--metadata-auth-file', security.metadataAuthFile);
    expect(asStranger.stderr).toMatch(/only their fellow members; give --member-name/);
    expect(await (await security.fetch(`${cluster.bookies[0].httpUrl}/metrics`)).text()).toContain(
      '\nvarve_credential_faults 1',
    );

    const server = await security.authority.issue({ days: [-1, 100], commonName: 'Renewed' });
    const member = await security.memberAuthority.issue({ days: [-1, 110], names: [MEMBER_NAME] });
    for (const [old, renewed] of [
      [security.server, server],
      [security.member, member],
    ]) {
      writeFileSync(old.certFile, renewed.cert);
      writeFileSync(old.keyFile, renewed.key);
    }
    for (const node of cluster.nodes) {
      await eventually(
        async () => (await daysLeft(node)) === 'server 100,member 110',
        'a reload',
        PATIENCE_MS,
      );
    }
    for (const url of [first.pulsarUrl, first.httpUrl, proxyUrl]) {
      const socket = connectTls({ host: '127.0.0.1', port: Number(new URL(url).port), ...tls });
      await once(socket, 'secureConnect');
      expect(socket.getPeerCertificate().subject.CN).toBe('Renewed');
      socket.destroy();
    }
    await goesOn();
  });

  test('a wiped bookie is repaired at a new address, and another is decommissioned', async () => {
    const [wiped, leaver] = cluster.bookies;
    await wiped.kill();
    wiped.wipe();
    await wiped.changeAddress();
    await wiped.start();
    await repairIsDone();
    const drained = await tool('bookie', 'decommission', leaver.name, ...security.toolArgs);
    expect(drained).toMatchObject({ code: 0, stdout: expect.stringContaining('is decommissioned') });
    expect(first.logs).toMatch(
      new RegExp(`"level":"audit".*"by":".+@.+"bookie decommission ${leaver.name}"`),
    );
    await leaver.stop();
    await goesOn();
  });

  test('a pause of repair and its end, which pass no broker, are in the audit trail of each', async () => {
    for (const verb of ['pause', 'resume']) {
      expect(await tool('repair', verb, ...security.toolArgs)).toMatchObject({ code: 0 });
      const line = new RegExp(`"level":"audit".*"by":".+@.+"action":"repair ${verb}"`);
      for (const broker of [first, second])
        await expect.poll(() => broker.logs, { timeout: PATIENCE_MS }).toMatch(line);
    }
  });

  test('the ledger client is let in as a member, and otherwise told why not', async () => {
    const metadata = cluster.metadataUrl;
    const { member, metadataAuthFile } = security.ledgerOptions;
    const [ledgers, plain] = [
      await connectLedgers({ metadata, member, metadataAuthFile }),
      await connectLedgers({ metadata, metadataAuthFile }),
    ];
    onTestFinished(() => Promise.all([ledgers.close(), plain.close()]));
    const writer = await ledgers.create();
    await writer.append(Buffer.from('entry'));
    await writer.close();
    expect(String((await (await ledgers.open(writer.ledgerId)).read(0))[0].payload)).toBe('entry');
    await expect((await plain.open(writer.ledgerId)).read(0)).rejects.toThrow('it speaks TLS');
    await expect(connectLedgers({ metadata, member })).rejects.toThrow('ZooKeeper denies access');
  });

  test('a server or a tool with a wrong login, or none, stops and says so', async () => {
    const wrong = ['--metadata-auth-file', fileWith('varve:not-the-password')];
    const bookie = ['bookie', '--data-dir', temporaryDirectory(), '--bookie-port', '0', ...FREE_PORTS];
    const [none, ...refused] = await Promise.all([
      tool('broker', '--pulsar-port', '0', '--kafka-port', '0', ...FREE_PORTS),
      tool(...bookie, ...wrong),
      tool('cluster', 'status', ...wrong),
    ]);
    expectOneLine(none, 'without a user and password', '--metadata-auth-file');
    for (const outcome of refused)
      expectOneLine(outcome, 'with this user and password', '--metadata-auth-file');
  });

  test('a second password is let in while all runs on', async () => {
    const both = fileWith(`varve:${security.password}\nvarve:next`);
    const closed = await tool('metadata', 'close', '--metadata-auth-file', both);
    expect(closed).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Closed \d\d+ nodes/) });
    const status = await tool('cluster', 'status', ...security.toolArgs.slice(0, -1), both);
    expect(status.stdout.match(/ (serving|writable) /g)).toHaveLength(5);
    await goesOn();
  });

  test('a dead owner is known by its refusals, and all that was confirmed is there', async () => {
    const confirmed = await direct.stop();
    await first.kill();
    await proxied.goesOn();
    expect(second.logs).toMatch(/"contact":"refusing".*a broker is gone/);
    const throughProxy = await proxied.stop();
    await repairIsDone();
    // Only the bookie that was wiped and one other are left.
    await cluster.bookies[2].kill();
    expect(await storedTexts(second.pulsarUrl, 'direct')).toEqual(confirmed);
    expect(await storedTexts(proxyUrl, 'proxied')).toEqual(throughProxy);
    expect(cluster.crashes).toEqual([]);
  });

  test('no log has a secret, or a warning of an open door', () => {
    const key = readFileSync(security.member.keyFile, 'utf8').split('\n')[1];
    for (const { logs } of cluster.nodes) {
      for (const text of [security.password, key, 'anyone who can reach']) expect(logs).not.toContain(text);
    }
  });
});

test('a cluster that takes tokens warns of its other doors, and closes its metadata once given a login', async () => {
  const args = ['--token-secret', fileWith('s'.repeat(40))];
  const cluster = await clusterForTest({ zooKeeper: [zooKeeper], brokers: 1, bookies: 0, broker: { args } });
  const [open] = cluster.brokers;
  expect(open.logs).toMatch(/anyone who can reach the gRPC port.*anyone who can reach ZooKeeper/s);
  await open.stop();
  expect((await cluster.add('broker', { security })).logs).toContain('closed the metadata to others');
  expectOneLine(
    await varve('cluster', 'status', '--metadata', cluster.metadataUrl),
    'denies access',
    'auth-file',
  );
});

test('standalone needs only a certificate and its key, and can give its address as a name', async () => {
  const { certFile, keyFile } = security.server;
  const args = ['--tls-cert', certFile, '--tls-key', keyFile, '--advertise-domain', 'pods.test'];
  const server = await Standalone.start({ args });
  onTestFinished(() => server.kill());
  expect(server.pulsarUrl).toMatch(/^pulsar\+ssl:\/\/127-0-0-1\.pods\.test:\d+$/);
  expect((await security.fetch(`https://127.0.0.1:${new URL(server.httpUrl).port}/ready`)).status).toBe(200);
});

describe.concurrent('start-up stops', async () => {
  const { certFile, keyFile } = await (await CertificateAuthority.create()).issue();
  const pair = ['--tls-cert', certFile, '--tls-key', keyFile];
  test.each([
    [['--tls-cert', certFile], '--tls-key is missing', '--tls-cert'],
    [['--tls-cert', certFile, '--tls-key', security.member.keyFile], 'does not match', 'issued for'],
    [[...pair, '--tls-ca', keyFile], `${keyFile} holds no certificate`, 'PEM'],
    [pair, '--member-name is missing', 'DNS name'],
    [[...pair, '--member-name', MEMBER_NAME], 'needs an authority', '--tls-ca'],
    [[`--tls-key=${security.server.key}`], /^varve: --tls-key holds PEM text$/, 'path'],
    [['--metadata-auth-file', 'varve:hunter2'], /^(?!.*hunter2).*does not exist/, 'path'],
  ])('%#: for a bad flag or file', async (flags, cause, remedy) => {
    expectOneLine(await varve('broker', '--metadata', zooKeeper.url('bad'), ...flags), cause, remedy);
  });
});
