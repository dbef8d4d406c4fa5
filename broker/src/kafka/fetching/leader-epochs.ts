import { isDiskless } from '../../catalog/topic-settings.ts';
import type { Tap } from '../../topics/tap.ts';
import { KafkaError } from '../refusals.ts';

export const NO_EPOCH = -1;

/** Throws unless the client's idea of the leader is current. A follower cannot tell, and if it is diskless any will do. */
export function checkLeaderEpoch({ partition: { epoch, info } }: Tap, claimed: number): void {
  if (epoch === undefined || claimed === NO_EPOCH || claimed === epoch || isDiskless(info.settings)) return;
  const name = claimed < epoch ? 'fencedLeaderEpoch' : 'unknownLeaderEpoch';
  throw new KafkaError(name, `the leader's epoch is ${epoch}, not ${claimed}`);
}
