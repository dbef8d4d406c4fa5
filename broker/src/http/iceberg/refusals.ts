import type { FastifyReply } from 'fastify';
import { BrokerError, type BrokerErrorCode } from '../../broker-error.ts';

export const ICEBERG_ROOT = '/iceberg';

const TYPES: Partial<Record<BrokerErrorCode, string>> = {
  TENANT_NOT_FOUND: 'NoSuchNamespaceException',
  NAMESPACE_NOT_FOUND: 'NoSuchNamespaceException',
  TOPIC_NOT_FOUND: 'NoSuchTableException',
  NOT_AUTHENTICATED: 'NotAuthorizedException',
  NOT_AUTHORIZED: 'ForbiddenException',
  NOT_HERE: 'ServiceUnavailableException',
};
const BAD_NAME = 412;

/** In the form that Iceberg's clients read. */
export function refuseIcebergRequest(error: Error, status: number, reply: FastifyReply): void {
  const code = status === BAD_NAME ? 400 : status;
  const known = error instanceof BrokerError ? TYPES[error.code] : undefined;
  const type = known ?? (code < 500 ? 'BadRequestException' : 'InternalServerError');
  void reply.code(code).send({ error: { message: error.message, type, code } });
}
