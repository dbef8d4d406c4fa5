import { fileURLToPath } from 'node:url';
import { grpcRpc } from '@varve/runtime/grpc';
import { LOOPBACK, lastingPort, TetheredProcess } from '@varve/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { checkHistory } from '../../../src/traffic/checker.ts';
import { clients, patiently, Stage, zooKeeper } from './stage.ts';

const ROOT = fileURLToPath(new URL('../../../..', import.meta.url));
const HEALTH = {
  name: 'grpc.health.v1.Health',
  methods: { Check: { request: z.object({ service: z.string() }), reply: z.object({ status: z.string() }) } },
};

async function healthOf({ grpcAddress }, service) {
  const [host, port] = grpcAddress.split(':');
  const client = grpcRpc([`${ROOT}/proto`]).connect({ host, port: Number(port) }, HEALTH);
  const { status } = await client.call('Check', { service }, 20_000).finally(() => client.close());
  return status;
}

const probe = async ({ httpUrl }, path) => (await fetch(httpUrl + path)).status;

test('parts that start before ZooKeeper are live and not ready, and then ready and healthy', async () => {
  const stage = await Stage.start({ brokers: 0, bookies: 0 });
  const { cluster, traffic } = stage;
  for (const role of ['broker', 'bookie', 'bookie', 'bookie']) await cluster.create(role);

  await zooKeeper.stop();
  const started = Promise.all(cluster.nodes.map((node) => node.start()));
  try {
    for (const node of cluster.nodes) {
      await patiently(async () => (await probe(node, '/live')) === 200, `${node.name} to be live`);
      expect(await probe(node, '/ready')).toBe(503);
    }
    traffic.consume('orders');
  } finally {
    await zooKeeper.restart();
    await started;
  }

  for (const node of cluster.nodes) {
    expect(await probe(node, '/ready')).toBe(200);
    expect(await healthOf(node, '')).toBe('SERVING');
  }
  expect(await healthOf(cluster.brokers[0], 'varve.v1.Broker')).toBe('SERVING');
  expect(await healthOf(cluster.bookies[0], 'varve.v1.Bookie')).toBe('SERVING');
  await traffic.publish('orders', 10);
  await stage.expectSound();
});

test('npm run cluster serves a message, and leaves nothing running', async () => {
  const pulsarPort = await lastingPort();
  const flags = [
    `--pulsar-port=${pulsarPort}`,
    `--kafka-port=${await lastingPort()}`,
    `--http-port=${await lastingPort()}`,
  ];
  const command = new TetheredProcess('npm', ['run', 'cluster', '--', ...flags], { cwd: ROOT });
  onTestFinished(() => command.kill());
  await patiently(() => command.output.includes('Ctrl-C') || !command.running, 'the cluster to start');
  expect(command.output).toContain('A Varve cluster is ready');

  const traffic = await clients.traffic({ serviceUrl: () => `pulsar://${LOOPBACK}:${pulsarPort}` });
  onTestFinished(() => traffic.close());
  traffic.consume('orders');
  await traffic.publish('orders', 1);
  await traffic.settle();
  expect(checkHistory(traffic.history, { received: 1 })).toEqual([]);

  const pids = [...command.output.matchAll(/ pid (\d+)/g)].map(([, pid]) => Number(pid));
  expect(pids).toHaveLength(7);
  command.signal('SIGINT');
  expect(await command.exited).toEqual({ code: 0, signal: null });
  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});
