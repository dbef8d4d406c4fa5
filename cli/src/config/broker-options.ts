import { wholeNumber } from '@varve/broker';
import { z } from 'zod';
import { accessOptions } from './access-options.ts';
import { objectStoreOptions } from './object-store-options.ts';
import {
  credentialOptions,
  flag,
  frontEndOptions,
  hostAndPort,
  localPath,
  memberOptions,
  memoryOptions,
  option,
  port,
  serverOptions,
  storageOptions,
  tlsOptions,
} from './options.ts';

const { 'metadata-auth-file': _, ...certificateOptions } = { ...tlsOptions, ...credentialOptions };

export const standaloneSchema = z.strictObject({
  'data-dir': option('dir', 'where everything is stored', localPath().default('data')),
  ...storageOptions,
  ...serverOptions,
  ...certificateOptions,
  ...frontEndOptions,
  ...accessOptions,
  ...memoryOptions,
  ...objectStoreOptions,
  'bookie-port': option(
    'port',
    'also serve the bookie protocol, which standalone itself does not need',
    port().optional(),
  ),
});
export type StandaloneConfig = z.infer<typeof standaloneSchema>;

export const brokerSchema = z.strictObject({
  ...memberOptions,
  'read-only': flag('own nothing, and serve readers of any topic straight from the bookies'),
  ...serverOptions,
  ...frontEndOptions,
  ...accessOptions,
  ...memoryOptions,
  ...objectStoreOptions,
  'replace-settings': flag('make --set the settings of the whole cluster, in place of those that it has'),
  'proxy-port': option('port', 'for Pulsar clients that can reach only one address', port().optional()),
  'kafka-proxy-port': option(
    'port',
    'for Kafka clients that can reach only one host; it takes the ports after it too',
    wholeNumber({ min: 1, max: 65_535 }).optional(),
  ),
  'kafka-proxy-brokers': option(
    'count',
    'how many ports follow --kafka-proxy-port: one for each broker that there may be at once',
    wholeNumber({ min: 1, max: 1000 }).default(8),
  ),
  'kafka-proxy-advertise': option(
    'host:port',
    "where clients reach --kafka-proxy-port, if not at this broker's own address",
    hostAndPort().optional(),
  ),
  'grpc-port': option('port', 'for other brokers, and the health service', port().default(6660)),
});
export type BrokerConfig = z.infer<typeof brokerSchema>;
