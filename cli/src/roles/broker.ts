import { BookieDirectory, checkQuorums, LedgerClient } from '@varve/bookie';
import { Broker, DEFAULT_SETTINGS, inherit, quorumsOf, unlessCutOff } from '@varve/broker';
import { serveHttp } from '@varve/broker/http';
import { formatAddress, type Runtime, SetupError, type Teardown, toError } from '@varve/runtime';
import { CLUSTER_STATUS_ROUTE, clusterStatus } from '../cluster-status.ts';
import type { BrokerConfig } from '../config/options.ts';
import { openControlPlane } from '../control-plane.ts';
import { joinMetadata } from './cluster-member.ts';
import { serveClients } from './front-ends.ts';
import { advertised, listenOn, type RunningRole } from './role.ts';

const CLUSTER_NAME = 'varve';

/** A broker of a cluster. While ZooKeeper is away it waits, live but not ready (M1). */
export async function startBroker(
  runtime: Runtime,
  config: BrokerConfig,
  teardown: Teardown,
): Promise<RunningRole> {
  const { zone, 'read-only': readOnly } = config;
  checkSettings(config);
  const records = joinMetadata(runtime, config, teardown);
  const bookies = await whileLive(runtime, config, () => BookieDirectory.open(runtime, records, { zone }));
  teardown.add(() => bookies.close());

  const rpc = openControlPlane();
  const ledgers = new LedgerClient(runtime, records, bookies);
  const broker = new Broker(runtime, records, ledgers, {
    clusterName: CLUSTER_NAME,
    settings: config.set,
    replaceSettings: config['replace-settings'],
    rpc,
    readOnly,
  });
  const control = await listenOn(config, 'grpc-port', (address) => rpc.serve(address, broker.control));
  teardown.add(() => control.close());
  const { pulsarUrl, httpUrl } = await serveClients(runtime, config, broker, teardown, (app) => {
    app.get(CLUSTER_STATUS_ROUTE, () => unlessCutOff(records.store, () => clusterStatus(records, rpc)));
  });

  const controlAddress = advertised(config, 'grpc', control.address);
  teardown.add(() => broker.stop());
  await broker.start({ pulsarUrl, httpUrl, controlAddress, zone });
  return {
    title: `Varve ${readOnly ? 'read-only broker' : 'broker'} ${broker.id}`,
    details: { Pulsar: pulsarUrl, HTTP: httpUrl, gRPC: formatAddress(controlAddress), Data: config.metadata },
  };
}

function checkSettings(config: BrokerConfig): void {
  try {
    checkQuorums(quorumsOf(inherit(DEFAULT_SETTINGS, config.set)));
  } catch (cause) {
    const remedy = 'give --set ledger.ensemble, ledger.write.quorum and ledger.ack.quorum that keep it';
    throw new SetupError(toError(cause).message, remedy, { cause });
  }
}

/** Answers probes during a wait that comes before there is a broker to answer them. */
async function whileLive<T>(runtime: Runtime, config: BrokerConfig, wait: () => Promise<T>): Promise<T> {
  const probes = await listenOn(config, 'http-port', (address) =>
    serveHttp(address, { logger: runtime.logger, isReady: () => false }),
  );
  try {
    return await wait();
  } finally {
    await probes.close();
  }
}
