import { type Entrance, type FollowedLog, LogError, type LogSettings } from '@varve/log';
import type { ProducerStorage } from './producer-roster.ts';

const NOT_DISKLESS = new LogError(
  'NOT_DISKLESS',
  'it is not diskless, and so is written only through its owner',
);
const CLOSED: Entrance = { refusal: NOT_DISKLESS, append: (_, receiver) => receiver.failed(NOT_DISKLESS) };

/** What producers write to at a broker that does not own a diskless partition. */
export function guestStorage(log: FollowedLog, settings: () => LogSettings): ProducerStorage {
  return {
    log,
    producerEpoch: undefined,
    route: () => ({ entrance: log.guestEntrance(settings) ?? CLOSED }),
    raiseProducerEpoch: () => Promise.reject(NOT_DISKLESS),
  };
}
