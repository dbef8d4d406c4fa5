import { hasCode } from '@varve/runtime';
import pLimit from 'p-limit';
import { formatWholeTopic } from '../catalog/names.ts';
import { UNLIMITED } from '../catalog/topic-settings.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import type { Checkup } from './checkup.ts';

const MEASURED_AT_ONCE = 16;

/** The loaded partitions whose backlog quota keeps producers out. To measure a backlog can take a read. */
export class BlockedPartitions {
  private readonly reasons = new WeakMap<ServedPartition, string>();

  async refresh(partitions: readonly ServedPartition[]): Promise<void> {
    await pLimit(MEASURED_AT_ONCE).map(partitions.filter(hasQuota), async (partition) => {
      // A backlog that cannot be read is reported as that, by its subscription.
      const refusal = await partition.inlet.refusal().catch(() => undefined);
      const isQuota = refusal && hasCode(refusal, 'BACKLOG_HOLD', 'BACKLOG_REJECT');
      if (isQuota) this.reasons.set(partition, refusal.message);
      else this.reasons.delete(partition);
    });
  }

  among(partitions: readonly ServedPartition[]): Checkup['blocked'] {
    return partitions.filter(hasQuota).flatMap((partition) => {
      const reason = this.reasons.get(partition);
      return reason === undefined ? [] : [{ topic: formatWholeTopic(partition.info.name), reason }];
    });
  }
}

function hasQuota({ owned, info: { settings } }: ServedPartition): boolean {
  if (!owned) return false;
  return settings['backlog.bytes'] !== UNLIMITED || settings['backlog.ms'] !== UNLIMITED;
}
