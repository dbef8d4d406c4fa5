import { FollowedLog, viewsOf } from '@varve/log';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { guestStorage } from './guest-storage.ts';
import { LoadedPartitions } from './loaded-partitions.ts';
import { ServedPartition } from './served-partition.ts';
import { Traffic } from './traffic.ts';

/** What a broker serves without owning it: any stored partition, straight from its bookies and objects. */
export function followedPartitions(context: BrokerContext): LoadedPartitions {
  const traffic = new Traffic(context.runtime.clock);
  return new LoadedPartitions(context, async (key, info, failed) => {
    if (info.name.nonPersistent) {
      throw new BrokerError(
        'NOT_ALLOWED',
        'a read-only broker cannot serve a non-persistent topic; use another',
      );
    }
    const log = await FollowedLog.open(context, { key, failed });
    const partition: ServedPartition = new ServedPartition(context, info, traffic, {
      views: viewsOf(log),
      followed: log,
      writable: guestStorage(log, () => partition.logSettings),
      unload: async () => log.close(),
    });
    return partition;
  });
}
