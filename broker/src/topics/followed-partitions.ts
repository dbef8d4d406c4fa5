import { FollowedLog } from '@varve/log';
import type { BrokerContext } from '../broker-context.ts';
import { LoadedPartitions } from './loaded-partitions.ts';
import { ServedPartition } from './served-partition.ts';
import { Traffic } from './traffic.ts';

/** What a read-only broker serves from: any partition, straight from its bookies. */
export function followedPartitions(context: BrokerContext): LoadedPartitions {
  const traffic = new Traffic(context.runtime.clock);
  return new LoadedPartitions(context.runtime, async (key, info, failed) => {
    const log = await FollowedLog.open(context, { key, failed });
    return new ServedPartition(context, info, traffic, { log, unload: async () => log.close() });
  });
}
