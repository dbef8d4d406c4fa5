import { ERRORS, type ErrorName } from '@varve/protocol/kafka';
import { hasCode, toError } from '@varve/runtime';
import { BrokerError, type BrokerErrorCode } from '../broker-error.ts';
import type { Call } from './call.ts';

const MAX_MESSAGE_LENGTH = 2000;

export interface Refusal {
  readonly errorCode: number;
  readonly errorMessage: string;
}

/** Which of Kafka's errors stands for one of ours. It can depend on the request. */
export type Wording = { readonly [Code in BrokerErrorCode]?: ErrorName };

/** A refusal that only Kafka's protocol has. */
export class KafkaError extends Error {
  constructor(
    readonly errorName: ErrorName,
    message: string = errorName,
  ) {
    super(message);
  }
}

/** Any other is a `policyViolation`, which clients report with its message, and do not retry. */
const USUAL_WORDING: Wording = {
  INVALID_NAME: 'invalidTopic',
  TENANT_NOT_FOUND: 'unknownTopicOrPartition',
  NAMESPACE_NOT_FOUND: 'unknownTopicOrPartition',
  TOPIC_NOT_FOUND: 'unknownTopicOrPartition',
  ALREADY_EXISTS: 'topicAlreadyExists',
  NOT_AUTHENTICATED: 'saslAuthenticationFailed',
  NOT_AUTHORIZED: 'topicAuthorizationFailed',
  // Every client retries this one.
  BACKLOG_HOLD: 'kafkaStorageError',
  STORAGE_UNAVAILABLE: 'kafkaStorageError',
  NOT_HERE: 'notLeaderOrFollower',
  OUTCOME_UNKNOWN: 'requestTimedOut',
};

/** Anything but a refusal is a fault on our side, and is worded as `NOT_HERE` is, so that clients try again. */
export function refusalOf(err: unknown, { runtime }: Pick<Call, 'runtime'>, wording: Wording = {}): Refusal {
  const errorMessage = toError(err).message.slice(0, MAX_MESSAGE_LENGTH);
  if (err instanceof KafkaError) return { errorCode: ERRORS[err.errorName], errorMessage };
  const isRefusal = err instanceof BrokerError;
  if (!isRefusal && !hasCode(err, 'STOPPED'))
    runtime.logger.error({ err }, 'could not serve a Kafka request');
  const code = isRefusal ? err.code : 'NOT_HERE';
  return { errorCode: ERRORS[wording[code] ?? USUAL_WORDING[code] ?? 'policyViolation'], errorMessage };
}
