import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Broker } from '../../broker.ts';
import { auditChange } from '../guard.ts';
import { check, jsonOf } from '../request.ts';
import { needAt } from '../route-rules.ts';
import { API_ROOT, ApiError, answer } from './answers.ts';
import type { Params } from './operation.ts';
import { OPERATIONS } from './operations.ts';

/** What is given and not understood is refused: a mistyped key must not pass for a default. */
const NOTHING = z.strictObject({});

export async function dispatch(
  broker: Broker,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<unknown> {
  const [path = ''] = request.url.split('?', 1);
  const segments = path.slice(API_ROOT.length).split('/');
  const matches = OPERATIONS.flatMap((operation) => {
    const params = paramsOf(operation.path, segments);
    return params ? [{ operation, params }] : [];
  });
  if (matches.length === 0) {
    throw new ApiError('ROUTE_NOT_FOUND', `there is no such route; see ${API_ROOT}/openapi.json`);
  }
  const match = matches.find(({ operation }) => operation.method === request.method);
  if (!match) {
    const allowed = matches.map(({ operation }) => operation.method).join(', ');
    void reply.header('allow', allowed);
    throw new ApiError('METHOD_NOT_ALLOWED', `this route takes ${allowed}`);
  }

  const { operation, params } = match;
  const name = operation.resource.nameOf(params);
  await broker.access.require(request.caller, needAt(operation.right, params));
  auditChange(broker, request, operation.takesSecrets);
  const query = check('the query', operation.query ?? NOTHING, { ...(request.query as object) });
  const body = check('the body', operation.body ?? NOTHING, jsonOf(request.body) ?? {});
  const result = await operation.run(broker, name, { query, body, caller: request.caller });
  return operation.result ? answer(reply, 200, operation.result.parse(result)) : answer(reply, 204);
}

/** Segments are decoded after the split, so a slash in a name stays in the name. */
function paramsOf(template: string, segments: readonly string[]): Params | undefined {
  const parts = template.split('/');
  if (parts.length !== segments.length) return undefined;
  const params: Record<string, string> = {};
  for (const [index, part] of parts.entries()) {
    const segment = segments[index] ?? '';
    if (part.startsWith('{')) params[part.slice(1, -1)] = decodeURIComponent(segment);
    else if (part !== segment) return undefined;
  }
  return params;
}
