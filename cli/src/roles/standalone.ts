import { resolve } from 'node:path';
import { LedgerClient, localBookie, serveBookie } from '@varve/bookie';
import { Bookie, DEFAULT_TUNING } from '@varve/bookie/node';
import { Broker, DEFAULT_SETTINGS, inherit, quorumsOf, type TopicSettings } from '@varve/broker';
import { clusterIdOf, Records } from '@varve/metadata';
import { openEmbeddedStore } from '@varve/metadata/embedded';
import { formatAddress, type Runtime, SetupError, type Teardown } from '@varve/runtime';
import type { StandaloneConfig } from '../config/broker-options.ts';
import { bookieCaches } from '../memory-plan.ts';
import { addDiskMetrics, observeBookie } from '../metrics/bookie-metrics.ts';
import { Metrics } from '../metrics/metrics.ts';
import { warnOfOpenDoors } from '../transport/open-doors.ts';
import { openTransport } from '../transport/transport.ts';
import { openBrokerParts } from './broker-parts.ts';
import { serveClients } from './front-ends.ts';
import { advertised, listenOn, type RunningRole } from './role.ts';
import { openTiering } from './tiering.ts';

const NAME = 'standalone';

/** One broker and one bookie over the embedded metadata store. The broker calls the bookie with no network between. */
export async function startStandalone(
  world: Runtime,
  config: StandaloneConfig,
  teardown: Teardown,
): Promise<RunningRole> {
  const settings = settingsOf(config);
  const hasPeers = config['bookie-port'] !== undefined;
  const transport = await openTransport(world, config, teardown, { hasPeers });
  const { runtime } = transport;
  const dataDirectory = resolve(config['data-dir']);
  const journalDirectory = resolve(config['journal-dir'] ?? dataDirectory);
  const lock = await runtime.disk.lock(dataDirectory);
  teardown.add(() => lock.release());
  const store = await openEmbeddedStore(runtime, `${dataDirectory}/metadata`);
  teardown.add(() => store.close());
  const records = new Records(runtime, store);

  const metrics = new Metrics(teardown);
  const bookie = await Bookie.open(runtime, records, {
    name: NAME,
    dataDirectory: `${dataDirectory}/bookie`,
    journalDirectory: journalDirectory === dataDirectory ? `${dataDirectory}/journal` : journalDirectory,
    maxDiskBytes: config['max-disk-bytes'],
    minFreeBytes: config['min-free-bytes'],
    // There is no other replica, so to start afresh would be to hide that the data is gone.
    whenWiped: 'refuse',
    tuning: bookieCaches(DEFAULT_TUNING, config.memory),
    observer: observeBookie(metrics),
  });
  teardown.add(() => bookie.close());
  addDiskMetrics(metrics, bookie);
  if (bookie.doubt.damageHorizon > 0) {
    const effect = 'acknowledged messages may be gone, so the topics that were open then cannot be loaded';
    runtime.logger.error(
      { dataDirectory },
      `the journal or index was found damaged: ${effect}; run "varve loss find" to see what is lost`,
    );
  }
  const bookieDetails = await offerBookie(runtime, config, records, bookie, teardown);

  const ledgers = new LedgerClient(runtime, records, localBookie(bookie.id, bookie));
  const storeAddress = config['object-store'] ?? { kind: 'folder', directory: `${dataDirectory}/objects` };
  const objects = await openTiering(runtime, storeAddress, config, { metrics, teardown });
  const broker = new Broker(runtime, records, ledgers, {
    clusterName: NAME,
    settings,
    replaceSettings: true,
    objects,
    ...openBrokerParts(config, metrics, teardown),
  });
  const { pulsarUrl, kafkaAddress, httpUrl } = await serveClients(
    transport,
    config,
    { broker, metrics, records, bookie },
    teardown,
  );
  teardown.add(() => broker.stop());
  await broker.start({ pulsarUrl, kafkaAddress, httpUrl });
  if (hasPeers) warnOfOpenDoors(runtime.logger, config, 'the bookie port');
  return {
    title: 'Varve standalone',
    details: {
      Pulsar: pulsarUrl,
      Kafka: formatAddress(kafkaAddress),
      HTTP: httpUrl,
      Console: `${httpUrl}/`,
      ...bookieDetails,
      ...(objects && config['object-store'] && { Objects: objects.store.url }),
      Data: dataDirectory,
    },
  };
}

function settingsOf(config: StandaloneConfig): TopicSettings {
  const oneCopy = { 'ledger.ensemble': 1, 'ledger.write.quorum': 1, 'ledger.ack.quorum': 1 };
  const settings = inherit(DEFAULT_SETTINGS, oneCopy, config.set);
  const { ensemble, write, ack } = quorumsOf(settings);
  if (ensemble === 1 && write === 1 && ack === 1) return settings;
  const problem = `standalone has one bookie, and the quorums ${ensemble}/${write}/${ack} need more`;
  throw new SetupError(problem, 'leave the ledger.* settings at 1');
}

async function offerBookie(
  runtime: Runtime,
  config: StandaloneConfig,
  records: Records,
  bookie: Bookie,
  teardown: Teardown,
): Promise<RunningRole['details']> {
  const port = config['bookie-port'];
  if (port === undefined) return {};
  const identity = { clusterId: await clusterIdOf(records, runtime.random), bookieName: NAME };
  const listener = await listenOn({ ...config, 'bookie-port': port }, 'bookie-port', (address) =>
    serveBookie(runtime, address, identity, bookie),
  );
  teardown.add(() => listener.close());
  return { Bookie: formatAddress(advertised(config, 'bookie', listener.address)) };
}
