import { refuseOrder } from '../order-listener.ts';
import type { KafkaServers } from './servers.ts';

/** What a scenario for one of Kafka's clients may order. Those about one server start with its address. */
export async function obeyKafkaOrder(
  servers: KafkaServers,
  order: string,
  [first = '', ...rest]: readonly string[],
): Promise<string[]> {
  switch (order) {
    case 'shared':
      return [await servers.shared()];
    case 'own':
      return [await servers.own()];
    case 'secure': {
      const { address, authorityFile } = await servers.secure();
      return [address, authorityFile];
    }
    case 'token':
      return [servers.signer.token(first, Number(rest[0]))];
    case 'crash':
      await servers.crash(first);
      return [];
    case 'varve':
      return [await servers.command(first, rest)];
    case 'http':
      return [await servers.get(first, String(rest[0]))];
    case 'chunked':
      await servers.publishInChunks(first, String(rest[0]), Number(rest[1]));
      return [];
    default:
      return refuseOrder(order);
  }
}
