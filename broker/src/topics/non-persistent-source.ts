import { MemoryLog } from '@varve/log';
import type { BrokerContext } from '../broker-context.ts';
import type { ProducerStorage } from './producer-roster.ts';
import type { PartitionSource } from './served-partition.ts';

/** A partition that lives in its owner's memory alone. Even its producer epoch lasts only while it is loaded. */
export function nonPersistentSource({ runtime, cache }: BrokerContext): PartitionSource {
  const log = new MemoryLog(runtime.clock, cache);
  let producerEpoch: number | undefined;
  const writable: ProducerStorage = {
    log,
    route: () => ({ entrance: log }),
    get producerEpoch(): number | undefined {
      return producerEpoch;
    },
    async raiseProducerEpoch(): Promise<number> {
      producerEpoch = (producerEpoch ?? -1) + 1;
      return producerEpoch;
    },
  };
  return { views: { whole: log, compacted: log, history: log }, writable, unload: async () => log.close() };
}
