import { type BookieState, type BookieStatus, bookieStatus } from '@varve/bookie/cluster';
import type { Bookie } from '@varve/bookie/node';
import { type BrokerStatus, brokerStatus } from '@varve/broker';
import type { Records } from '@varve/metadata';
import type { Rpc } from '@varve/runtime';

export const CLUSTER_STATUS_ROUTE = '/api/v1/cluster';

export interface ClusterStatus extends BookieStatus {
  readonly brokers: readonly BrokerStatus[];
}

export async function clusterStatus(records: Records, rpc: Rpc): Promise<ClusterStatus> {
  const [brokers, storage] = await Promise.all([brokerStatus(records, rpc), bookieStatus(records, rpc)]);
  return { brokers, ...storage };
}

/** That of a standalone server, which has no address and is never away. */
export function stateOfOwnBookie({ id, space: { full, usedBytes, freeBytes } }: Bookie): BookieState {
  const state = full ? 'full' : 'writable';
  return { ...id, zone: undefined, address: undefined, state, leaving: false, usedBytes, freeBytes };
}
