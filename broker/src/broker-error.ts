import { VarveError } from '@varve/runtime';

/** Refusals that mean the same in every protocol. Each front end has its own words for them. */
export const BROKER_ERROR_CODES = [
  'INVALID_NAME',
  'INVALID_SCHEMA',
  'INCOMPATIBLE_SCHEMA',
  'TENANT_NOT_FOUND',
  'NAMESPACE_NOT_FOUND',
  'TOPIC_NOT_FOUND',
  'SUBSCRIPTION_NOT_FOUND',
  'GROUP_NOT_FOUND',
  'CONNECTOR_NOT_FOUND',
  'CONSUMER_NOT_FOUND',
  'MESSAGE_NOT_FOUND',
  'SCHEMA_NOT_FOUND',
  'ALREADY_EXISTS',
  /** A tenant or namespace still has something in it. */
  'NOT_EMPTY',
  /** Clients are connected to what was to be deleted. */
  'IN_USE',
  'PRODUCER_BUSY',
  /** The producer cannot have the topic to itself, or has lost it to another. */
  'PRODUCER_FENCED',
  'CONSUMER_BUSY',
  /** A consumer's key ranges are malformed, or overlap another's. */
  'RANGES_REFUSED',
  'TOPIC_TERMINATED',
  /** The backlog is over its quota. Sends are to wait, or in the second case to fail. */
  'BACKLOG_HOLD',
  'BACKLOG_REJECT',
  /** The request breaks a limit or a rule, or asks for what Varve does not do. Retrying will not help. */
  'NOT_ALLOWED',
  /** There is no token, or it is not good. */
  'NOT_AUTHENTICATED',
  'NOT_AUTHORIZED',
  'TOO_MANY_CONNECTIONS',
  /** The bookies, or the tenant's cap, have no room for more records. Consumers are still served. */
  'STORAGE_FULL',
  /** A diskless partition cannot be written now. It is worth trying again. */
  'STORAGE_UNAVAILABLE',
  /** The topic is elsewhere or on the move: look it up again. */
  'NOT_HERE',
  /** An order went to the topic's owner, and no answer came back. It may have been carried out (C2). */
  'OUTCOME_UNKNOWN',
] as const;

export type BrokerErrorCode = (typeof BROKER_ERROR_CODES)[number];

export class BrokerError extends VarveError<BrokerErrorCode> {}
