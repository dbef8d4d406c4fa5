// Starts a cluster of real processes on this machine, to try things on. Its data goes when it stops.
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { toError } from '@varve/runtime';
import { startZooKeeper } from '@varve/testing';
import { z } from 'zod';
import { LocalCluster } from './local-cluster.ts';

const USAGE =
  'usage: npm run cluster -- [--brokers 1..16] [--bookies 3..16] [--pulsar-port PORT] [--kafka-port PORT] [--http-port PORT]';
const ZONES = ['a', 'b', 'c'];

const between = (min: number, max: number): z.ZodType<number> => z.coerce.number().int().min(min).max(max);
const optionsSchema = z.object({
  brokers: between(1, 16).default(3),
  bookies: between(3, 16).default(4),
  'pulsar-port': between(1, 65_535).default(6650),
  'kafka-port': between(1, 65_535).default(9092),
  'http-port': between(1, 65_535).default(8080),
});

function readOptions(): z.infer<typeof optionsSchema> {
  const flags = Object.keys(optionsSchema.shape).map((key) => [key, { type: 'string' }]);
  try {
    return optionsSchema.parse(parseArgs({ options: Object.fromEntries(flags) }).values);
  } catch {
    console.error(USAGE);
    return process.exit(2);
  }
}

function describe(cluster: LocalCluster): string {
  const rows = cluster.nodes.map(({ name, options, process }) => {
    const address = process.detail(name.startsWith('broker') ? 'Pulsar' : 'Bookie');
    return `  ${name.padEnd(10)}zone ${options.zone}  pid ${String(process.child.pid).padEnd(8)}${address}`;
  });
  return [
    'A Varve cluster is ready',
    ...rows,
    `Service URL  ${cluster.serviceUrl}`,
    `Kafka        ${cluster.kafkaServers}`,
    `Console      ${cluster.httpUrl}/`,
    `Metadata     ${cluster.metadataUrl}`,
    `Look at it with "node bin/varve.js cluster status --url ${cluster.brokers[0]?.httpUrl}", or kill a process.`,
    'Ctrl-C stops it, and deletes its data.',
  ].join('\n');
}

const { brokers, bookies, 'pulsar-port': pulsar, 'kafka-port': kafka, 'http-port': http } = readOptions();
try {
  console.error('Starting ZooKeeper, which is downloaded the first time…');
  const zooKeeper = await startZooKeeper();
  const cluster = await LocalCluster.start({ zooKeeper: [zooKeeper], brokers: 0, bookies, zones: ZONES });
  await cluster.add('broker', { ports: { pulsar, kafka, http } });
  while (cluster.brokers.length < brokers) await cluster.add('broker');
  console.log(describe(cluster));
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  await Promise.all([cluster.close(), zooKeeper.stop()]);
} catch (error) {
  console.error(toError(error).message);
  process.exit(1);
}
