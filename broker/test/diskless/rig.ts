import { DEFAULT_DISKLESS_TUNING } from '@varve/log';
import { walk } from '@varve/metadata';
import { SimulatedBucket } from '@varve/runtime/simulated';
import { parseTopicName } from '../../src/catalog/names.ts';
import { startKafkaBroker } from '../kafka/rig.ts';
import { configure, consume, ownerOf, withCluster } from '../serving/cluster-rig.ts';

export const T = parseTopicName('t');
export const MINUTE_MS = 60_000;
export const DISKLESS = { 'storage.class': 'diskless' };

export async function startBrokers(rig, { tuning = {}, clusterSettings = {} } = {}) {
  rig.bucket = new SimulatedBucket(rig.sim);
  rig.tuning = { ...DEFAULT_DISKLESS_TUNING, ...tuning };
  rig.records ??= rig.join('observer').records;
  const brokers = [];
  for (const host of ['a', 'b', 'c'])
    brokers.push(await startKafkaBroker(rig, host, clusterSettings, { zone: host }));
  await rig.pass(2000);
  rig.brokers = brokers;
  return brokers;
}

/** Three brokers, each in a zone of its own name, and the topic `t`. Its owner comes first. */
export function withDiskless(story, { settings = DISKLESS, seed, bookie, ...options } = {}) {
  const scene = async (rig) => {
    const brokers = await startBrokers(rig, options);
    await brokers[0].createTopic(T, 0);
    await configure(brokers[0], 't', settings);
    const host = await ownerOf(brokers[0], 't');
    await story(
      rig,
      brokers.toSorted((one, other) => (other.host === host) - (one.host === host)),
    );
  };
  return withCluster(scene, { seed, bookie });
}

/** As `OFFSET:TEXT`, through a reader at that broker. */
export async function readAt(rig, broker, topic = 't', options = {}) {
  const subscription = rig.sim.random.bytes(4).toString('hex');
  const reader = await consume(broker, topic, 'exclusive', { subscription, durable: false, ...options });
  for (let seen = -1; seen < reader.client.inbox.length; await rig.pass(2000))
    seen = reader.client.inbox.length;
  reader.close();
  return rowsOf(reader);
}

export const rowsOf = ({ client }) => client.inbox.map(({ offset, text }) => `${offset}:${text}`);

export const keysIn = (rig, ending) => [...rig.bucket.objects.keys()].filter((key) => key.endsWith(ending));

/** The values of the metadata store's records under a path. */
export async function recordsUnder(rig, path) {
  await rig.records.sync();
  const found = [];
  for await (const { value } of walk(rig.records, path))
    if (value.length > 0) found.push(JSON.parse(value).data);
  return found;
}

export async function orphansOf(broker, after) {
  const { orphans, unidentified, next } = await broker.admin.storage.orphanedObjects(after);
  return [...orphans, ...unidentified, ...(next === undefined ? [] : await orphansOf(broker, next))];
}
