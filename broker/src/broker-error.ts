import { VarveError } from '@varve/runtime';

/** Refusals that mean the same in every protocol. Each front end has its own words for them. */
export type BrokerErrorCode =
  | 'INVALID_NAME'
  | 'TOPIC_NOT_FOUND'
  | 'TOPIC_EXISTS'
  | 'PRODUCER_BUSY'
  | 'CONSUMER_BUSY'
  | 'CONSUMER_NOT_FOUND'
  /** The request breaks a limit or a rule, or asks for what Varve does not do. Retrying will not help. */
  | 'NOT_ALLOWED'
  /** The bookies have no room for more records. Consumers are still served. */
  | 'STORAGE_FULL'
  /** The topic is elsewhere or on the move: look it up again. */
  | 'NOT_HERE';

export class BrokerError extends VarveError<BrokerErrorCode> {}
