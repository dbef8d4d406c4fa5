import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { ChannelOptions, ServiceDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { invariant } from '../errors.ts';
import { MAX_RPC_BYTES } from '../rpc.ts';

export type DefinitionOf = (serviceName: string) => ServiceDefinition;

export const COMMON_OPTIONS: ChannelOptions = {
  'grpc.max_receive_message_length': MAX_RPC_BYTES,
  'grpc.enable_channelz': 0,
};

export function loadDefinitions(directories: readonly string[]): DefinitionOf {
  const files = directories
    .flatMap((directory) => readdirSync(directory).map((name) => join(directory, name)))
    .filter((path) => path.endsWith('.proto'));
  const definitions = loadSync(files, { longs: Number, enums: String, defaults: true });
  return (serviceName) => {
    const definition = definitions[serviceName];
    invariant(definition, `a .proto file declares the service ${serviceName}`);
    return definition as ServiceDefinition;
  };
}
