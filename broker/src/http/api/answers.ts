import { ObjectError, VarveError } from '@varve/runtime';
import type { FastifyReply } from 'fastify';
import { BrokerError } from '../../broker-error.ts';

export const API_ROOT = '/api/v1';

/** The codes that the API promises. */
export const STATUS_OF_CODE = {
  INVALID_NAME: 400,
  NOT_ALLOWED: 400,
  NOT_AUTHENTICATED: 401,
  NOT_AUTHORIZED: 403,
  TENANT_NOT_FOUND: 404,
  NAMESPACE_NOT_FOUND: 404,
  TOPIC_NOT_FOUND: 404,
  SUBSCRIPTION_NOT_FOUND: 404,
  GROUP_NOT_FOUND: 404,
  CONNECTOR_NOT_FOUND: 404,
  POLICY_NOT_FOUND: 404,
  ROUTE_NOT_FOUND: 404,
  METHOD_NOT_ALLOWED: 405,
  ALREADY_EXISTS: 409,
  NOT_EMPTY: 409,
  IN_USE: 409,
  TOPIC_TERMINATED: 409,
  BACKLOG_FULL: 409,
  TOO_LARGE: 413,
  TOO_MANY_CONNECTIONS: 429,
  INTERNAL: 500,
  UNAVAILABLE: 503,
  OUTCOME_UNKNOWN: 504,
  STORAGE_FULL: 507,
} as const;
export type ApiCode = keyof typeof STATUS_OF_CODE;

/** A refusal that only this API makes. */
export class ApiError extends VarveError<ApiCode> {
  get statusCode(): number {
    return STATUS_OF_CODE[this.code];
  }
}

/** The header tells a broker's answer from that of a proxy, or of some other server. */
export function answer(reply: FastifyReply, status: number, body?: unknown): FastifyReply {
  return reply.code(status).header('varve-api', '1').send(body);
}

export function refuseApiRequest(error: Error & { statusCode?: number }, reply: FastifyReply): void {
  const code = codeOf(error);
  void answer(reply, STATUS_OF_CODE[code], { reason: error.message, code });
}

function codeOf(error: Error & { statusCode?: number }): ApiCode {
  if (error instanceof ApiError) return error.code;
  if (error instanceof ObjectError) return 'UNAVAILABLE';
  if (error instanceof BrokerError) {
    if (error.code === 'NOT_HERE') return 'UNAVAILABLE';
    if (error.code === 'BACKLOG_HOLD' || error.code === 'BACKLOG_REJECT') return 'BACKLOG_FULL';
    return error.code in STATUS_OF_CODE ? (error.code as ApiCode) : 'NOT_ALLOWED';
  }
  const { statusCode = 500 } = error;
  if (statusCode === 413) return 'TOO_LARGE';
  return statusCode < 500 ? 'NOT_ALLOWED' : 'INTERNAL';
}
