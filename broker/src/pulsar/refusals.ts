import type { Command, OutgoingCommand, ServerError } from '@varve/protocol/pulsar';
import { hasCode, type Logger, toError } from '@varve/runtime';
import { BrokerError, type BrokerErrorCode } from '../broker-error.ts';

export interface Refusal {
  readonly error: ServerError;
  readonly message: string;
}

const ERROR_OF: Record<BrokerErrorCode, ServerError> = {
  // The C++ client would retry invalidTopicName until it timed out, and never show the reason.
  INVALID_NAME: 'notAllowedError',
  INVALID_SCHEMA: 'incompatibleSchema',
  INCOMPATIBLE_SCHEMA: 'incompatibleSchema',
  TENANT_NOT_FOUND: 'topicNotFound',
  NAMESPACE_NOT_FOUND: 'topicNotFound',
  TOPIC_NOT_FOUND: 'topicNotFound',
  SUBSCRIPTION_NOT_FOUND: 'subscriptionNotFound',
  GROUP_NOT_FOUND: 'subscriptionNotFound',
  CONNECTOR_NOT_FOUND: 'notAllowedError',
  CONSUMER_NOT_FOUND: 'consumerNotFound',
  MESSAGE_NOT_FOUND: 'notAllowedError',
  // This is how the protocol says that a topic has no schema.
  SCHEMA_NOT_FOUND: 'topicNotFound',
  ALREADY_EXISTS: 'notAllowedError',
  NOT_EMPTY: 'notAllowedError',
  IN_USE: 'consumerBusy',
  PRODUCER_BUSY: 'producerBusy',
  PRODUCER_FENCED: 'producerFenced',
  CONSUMER_BUSY: 'consumerBusy',
  RANGES_REFUSED: 'consumerAssignError',
  TOPIC_TERMINATED: 'topicTerminatedError',
  STORAGE_UNAVAILABLE: 'serviceNotReady',
  BACKLOG_HOLD: 'producerBlockedQuotaExceededError',
  BACKLOG_REJECT: 'producerBlockedQuotaExceededException',
  NOT_ALLOWED: 'notAllowedError',
  NOT_AUTHENTICATED: 'authenticationError',
  NOT_AUTHORIZED: 'authorizationError',
  TOO_MANY_CONNECTIONS: 'notAllowedError',
  // Clients fail their pending sends with it, and go on trying to reconnect.
  STORAGE_FULL: 'producerBlockedQuotaExceededException',
  NOT_HERE: 'serviceNotReady',
  OUTCOME_UNKNOWN: 'serviceNotReady',
};

/** Anything but a `BrokerError` is a fault on our side, and becomes an error that clients retry. */
export function refusalOf(err: unknown, logger: Logger): Refusal {
  const { message } = toError(err);
  if (err instanceof BrokerError) return { error: ERROR_OF[err.code], message };
  if (!hasCode(err, 'STOPPED')) logger.error({ err }, 'could not serve a Pulsar request');
  return { error: 'persistenceError', message };
}

export function unsupported(feature: string): BrokerError {
  return new BrokerError('NOT_ALLOWED', `Varve does not support ${feature}`);
}

/** Each request has its own way of failing, and clients wait for just that one. */
export function failureReply(request: Command, refusal: Refusal): OutgoingCommand | undefined {
  if (!('requestId' in request) || request.requestId === undefined) return undefined;
  const { requestId } = request;
  const coded = { requestId, errorCode: refusal.error, errorMessage: refusal.message };
  switch (request.type) {
    case 'ack':
      return { type: 'ackResponse', consumerId: request.consumerId, requestId, ...refusal };
    case 'lookup':
      return { type: 'lookupResponse', response: 'failed', requestId, ...refusal };
    case 'partitionedMetadata':
      return { type: 'partitionedMetadataResponse', response: 'failed', requestId, ...refusal };
    case 'getSchema':
      return { type: 'getSchemaResponse', ...coded };
    case 'getOrCreateSchema':
      return { type: 'getOrCreateSchemaResponse', ...coded };
    case 'consumerStats':
      return { type: 'consumerStatsResponse', ...coded };
    case 'tcClientConnectRequest':
      return { type: 'tcClientConnectResponse', requestId, ...refusal };
    case 'newTxn':
      return { type: 'newTxnResponse', requestId, ...refusal };
    case 'addPartitionToTxn':
      return { type: 'addPartitionToTxnResponse', requestId, ...refusal };
    case 'addSubscriptionToTxn':
      return { type: 'addSubscriptionToTxnResponse', requestId, ...refusal };
    case 'endTxn':
      return { type: 'endTxnResponse', requestId, ...refusal };
    default:
      return { type: 'error', requestId, ...refusal };
  }
}
