import { BookieDirectory, checkQuorums, LedgerClient } from '@varve/bookie';
import { Broker, DEFAULT_SETTINGS, inherit, quorumsOf, servePulsarProxy } from '@varve/broker';
import { formatAddress, type Runtime, SetupError, type Teardown, toError } from '@varve/runtime';
import type { BrokerConfig } from '../config/broker-options.ts';
import { openControlPlane } from '../control-plane.ts';
import { Metrics } from '../metrics/metrics.ts';
import { auditActs } from '../operator-acts.ts';
import { warnOfOpenDoors } from '../transport/open-doors.ts';
import { openTransport, type Transport } from '../transport/transport.ts';
import { openBrokerParts } from './broker-parts.ts';
import { joinMetadata, zoneOf } from './cluster-member.ts';
import { serveClients } from './front-ends.ts';
import { offerKafkaProxy } from './kafka-proxy.ts';
import { advertised, listenOn, type RunningRole } from './role.ts';
import { openTiering } from './tiering.ts';

const CLUSTER_NAME = 'varve';

/** A broker of a cluster. While ZooKeeper is away it waits, live but not ready (M1). */
export async function startBroker(
  world: Runtime,
  config: BrokerConfig,
  teardown: Teardown,
): Promise<RunningRole> {
  const readOnly = config['read-only'];
  checkSettings(config);
  const transport = await openTransport(world, config, teardown);
  const { runtime } = transport;
  const records = joinMetadata(transport, config, teardown);
  const { zone, bookies } = await whileLive(transport, config, async () => {
    const zone = await zoneOf(runtime, config);
    return { zone, bookies: await BookieDirectory.open(runtime, records, { zone }) };
  });
  teardown.add(() => bookies.close());

  const rpc = openControlPlane(transport.memberLinks);
  const ledgers = new LedgerClient(runtime, records, bookies);
  const metrics = new Metrics(teardown);
  const objects = await openTiering(runtime, config['object-store'], config, { metrics, teardown });
  const broker = new Broker(runtime, records, ledgers, {
    clusterName: CLUSTER_NAME,
    settings: config.set,
    replaceSettings: config['replace-settings'],
    rpc,
    readOnly,
    objects,
    ...openBrokerParts(config, metrics, teardown),
  });
  const control = await listenOn(config, 'grpc-port', (address) => rpc.serve(address, broker.control));
  teardown.add(() => control.close());
  // It closes after the port that it relays to, and so passes on that port's last words.
  const proxyDetails = await offerProxy(transport, config, broker, teardown);
  const { pulsarUrl, kafkaAddress, httpUrl, limits } = await serveClients(
    transport,
    config,
    { broker, metrics, records, rpc },
    teardown,
  );
  const kafkaProxy = await offerKafkaProxy(
    transport,
    config,
    { broker, limits, plainNetwork: world.network },
    teardown,
  );

  const controlAddress = advertised(config, 'grpc', control.address);
  teardown.add(() => broker.stop());
  await broker.start({
    pulsarUrl,
    kafkaAddress,
    kafkaProxyAddress: kafkaProxy.address,
    httpUrl,
    controlAddress,
    zone,
  });
  await auditActs(runtime, records, teardown);
  warnOfOpenDoors(runtime.logger, config, 'the gRPC port');
  return {
    title: `Varve ${readOnly ? 'read-only broker' : 'broker'} ${broker.id}`,
    details: {
      Pulsar: pulsarUrl,
      ...proxyDetails,
      Kafka: formatAddress(kafkaAddress),
      ...kafkaProxy.details,
      HTTP: httpUrl,
      gRPC: formatAddress(controlAddress),
      ...(objects && { Objects: objects.store.url }),
      Data: config.metadata,
    },
  };
}

async function offerProxy(
  transport: Transport,
  config: BrokerConfig,
  broker: Broker,
  teardown: Teardown,
): Promise<RunningRole['details']> {
  const port = config['proxy-port'];
  if (port === undefined) return {};
  const proxy = await listenOn({ ...config, 'proxy-port': port }, 'proxy-port', (address) =>
    servePulsarProxy(transport.clientRuntime, address, broker),
  );
  teardown.add(() => proxy.close());
  return { Proxy: transport.urlOf('pulsar', proxy.address) };
}

function checkSettings(config: BrokerConfig): void {
  const { 'storage.class': storageClass = 'ledger' } = config.set;
  if (storageClass !== 'ledger' && !config['object-store'])
    throw new SetupError(`storage.class=${storageClass} needs an object store`, 'give --object-store');
  try {
    checkQuorums(quorumsOf(inherit(DEFAULT_SETTINGS, config.set)));
  } catch (cause) {
    const remedy = 'give --set ledger.ensemble, ledger.write.quorum and ledger.ack.quorum that keep it';
    throw new SetupError(toError(cause).message, remedy, { cause });
  }
}

/** Answers probes during a wait that comes before there is a broker to answer them. */
async function whileLive<T>(transport: Transport, config: BrokerConfig, wait: () => Promise<T>): Promise<T> {
  const probes = await listenOn(config, 'http-port', (address) =>
    transport.serveHttp(address, { logger: transport.runtime.logger, isReady: () => false }),
  );
  try {
    return await wait();
  } finally {
    await probes.close();
  }
}
