import type { FastifyReply } from 'fastify';
import { BrokerError, type BrokerErrorCode } from '../../broker-error.ts';

export const CONTENT_TYPE = 'application/vnd.schemaregistry.v1+json';

/** Confluent's. The first three digits of each are its HTTP status. */
const ERROR_CODES = {
  NO_SUCH_ROUTE: 404,
  SUBJECT_NOT_FOUND: 40401,
  VERSION_NOT_FOUND: 40402,
  SCHEMA_NOT_FOUND: 40403,
  SUBJECT_SOFT_DELETED: 40404,
  SUBJECT_NOT_SOFT_DELETED: 40405,
  VERSION_SOFT_DELETED: 40406,
  VERSION_NOT_SOFT_DELETED: 40407,
  COMPATIBILITY_NOT_SET: 40408,
  INVALID_SCHEMA: 42201,
  INVALID_VERSION: 42202,
  INVALID_COMPATIBILITY: 42203,
  NOT_PERMITTED: 42205,
  REFERENCE_EXISTS: 42206,
  INVALID_SUBJECT: 42208,
} as const;

const OF_BROKER: Partial<Record<BrokerErrorCode, number>> = {
  INVALID_SCHEMA: ERROR_CODES.INVALID_SCHEMA,
  INVALID_NAME: ERROR_CODES.INVALID_SUBJECT,
  NOT_ALLOWED: ERROR_CODES.NOT_PERMITTED,
  NOT_AUTHORIZED: 40301,
};

/** A refusal that only this API has a word for. */
export class RegistryError extends Error {
  readonly errorCode: number;
  readonly statusCode: number;

  constructor(kind: keyof typeof ERROR_CODES, message: string) {
    super(message);
    this.errorCode = ERROR_CODES[kind];
    this.statusCode = statusOf(this.errorCode);
  }
}

/** In the form that Confluent's clients read. */
export function refuseRegistryRequest(error: Error, status: number, reply: FastifyReply): void {
  const translated = error instanceof BrokerError ? OF_BROKER[error.code] : undefined;
  const code = error instanceof RegistryError ? error.errorCode : (translated ?? status);
  void reply
    .code(statusOf(code))
    .type(CONTENT_TYPE)
    .send(JSON.stringify({ error_code: code, message: error.message }));
}

function statusOf(errorCode: number): number {
  return Number(String(errorCode).slice(0, 3));
}
