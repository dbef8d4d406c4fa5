import { type KafkaServerOptions, MemoryBudget, serveKafka, servePulsar } from '@varve/broker';
import {
  addApiRoutes,
  addConsoleRoutes,
  addIcebergRoutes,
  addPulsarRoutes,
  addRegistryRoutes,
} from '@varve/broker/http';
import type { Address, Teardown } from '@varve/runtime';
import { guardClients } from '../access/guard-clients.ts';
import type { BrokerConfig, StandaloneConfig } from '../config/broker-options.ts';
import { bufferShare } from '../memory-plan.ts';
import { addBrokerMetrics } from '../metrics/broker-metrics.ts';
import { addCredentialMetrics } from '../metrics/credential-metrics.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { addOperatorRoutes, type OperatorParts } from '../operator-routes.ts';
import { certificateFaults, firstCertificateExpiry, type Transport } from '../transport/transport.ts';
import { advertised, listenOn } from './role.ts';

/** The bundle has all its modules in one folder, and the console's files in this one within it. */
const CONSOLE_FOLDER = new URL('./console/', import.meta.url);

/** Opens a broker's ports for clients, and resolves to where they are to connect and the limits that they share. */
export async function serveClients(
  transport: Transport,
  config: BrokerConfig | StandaloneConfig,
  parts: OperatorParts & { readonly metrics: Metrics },
  teardown: Teardown,
): Promise<{ pulsarUrl: string; kafkaAddress: Address; httpUrl: string; limits: KafkaServerOptions }> {
  const { runtime } = transport;
  const { broker, metrics } = parts;
  const admitRequests = await guardClients(runtime, config, broker, teardown);
  addBrokerMetrics(metrics, broker, config['metrics-topics']);
  broker.examiner.credentialFaults = () => [...certificateFaults(transport), ...broker.access.keyFaults];
  broker.examiner.certificateExpiresAt = () => firstCertificateExpiry(transport);
  addCredentialMetrics(metrics, transport, broker.examiner.credentialFaults);
  const budget = new MemoryBudget(runtime.clock, bufferShare(config.memory));
  const limits = { maxMessageBytes: config['max-message-bytes'], budget };
  const pulsar = await listenOn(config, 'pulsar-port', (address) =>
    servePulsar(transport.clientRuntime, address, broker, limits),
  );
  teardown.add(() => pulsar.close());
  const kafka = await listenOn(config, 'kafka-port', (address) =>
    serveKafka(transport.clientRuntime, address, broker, limits),
  );
  teardown.add(() => kafka.close());
  const http = await listenOn(config, 'http-port', (address) =>
    transport.serveHttp(address, {
      logger: runtime.logger,
      isReady: () => broker.ready,
      metrics,
      addRoutes(app): void {
        admitRequests(app);
        addPulsarRoutes(app, broker);
        addApiRoutes(app, broker);
        addConsoleRoutes(app, CONSOLE_FOLDER);
        addIcebergRoutes(app, broker);
        addRegistryRoutes(app, broker);
        addOperatorRoutes(app, runtime, parts);
      },
    }),
  );
  teardown.add(() => http.close());
  return {
    pulsarUrl: transport.urlOf('pulsar', advertised(config, 'pulsar', pulsar.address)),
    kafkaAddress: advertised(config, 'kafka', kafka.address),
    httpUrl: transport.urlOf('http', advertised(config, 'http', http.address)),
    limits,
  };
}
