import type { SubscriptionInfo } from '@varve/client/views';
import { NONE } from '../words.ts';

const TYPES = { exclusive: 'Exclusive', failover: 'Failover', shared: 'Shared', keyShared: 'Key_Shared' };

/** A subscription has a type only while it has consumers. */
export function kindOf({ durable, type }: SubscriptionInfo): string {
  if (!durable) return 'Reader';
  return type ? TYPES[type] : NONE;
}
