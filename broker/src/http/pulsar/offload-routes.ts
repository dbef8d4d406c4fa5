import type { Broker } from '../../broker.ts';
import type { StorageStats } from '../../orders/storage-stats.ts';
import { bodyOf, namespaceOf } from '../request.ts';
import { describeId, messageIdBody, positionOf } from './message-positions.ts';
import { OFFLOAD_POLICIES } from './offload-policies.ts';
import { removePolicy } from './policy-routes.ts';
import { NAMESPACE, type Routes, TOPIC } from './routes.ts';
import { oneLogOf } from './topic-kinds.ts';

const EARLIEST_ID = { ledgerId: -1, entryId: -1, partitionIndex: -1 };

export function addOffloadRoutes(routes: Routes, broker: Broker): void {
  routes.add('PUT', `${TOPIC}/offload`, 'administer', async (request) => {
    const { name } = await oneLogOf(broker, request);
    await broker.admin.storage.offload(
      name,
      await positionOf(broker, request, bodyOf(request, messageIdBody)),
    );
  });

  routes.add('GET', `${TOPIC}/offload`, 'administer', async (request) => {
    const log = await oneLogOf(broker, request);
    const stats = await broker.admin.storage.statsOf(log.name);
    const status = statusOf(stats);
    return {
      status,
      lastError: status === 'ERROR' ? stats.failure : '',
      firstUnoffloadedMessage: status === 'SUCCESS' ? describeId(log, stats.offloadedOffset) : EARLIEST_ID,
    };
  });

  routes.add('DELETE', `${NAMESPACE}/removeOffloadPolicies`, 'administer', async (request) => {
    await removePolicy(broker, { level: 'namespace', name: namespaceOf(request) }, OFFLOAD_POLICIES);
  });
}

/** An offload that has failed is tried again by itself, so `ERROR` can still turn into `SUCCESS`. */
function statusOf({ isCopying, failure, requestedOffset, offloadedBytes }: StorageStats): string {
  if (isCopying) return failure === undefined ? 'RUNNING' : 'ERROR';
  return requestedOffset === undefined && offloadedBytes === 0 ? 'NOT_RUN' : 'SUCCESS';
}
