import type { FastifyInstance } from 'fastify';
import type { Broker } from '../../broker.ts';
import { type AddRoute, Call, type Method } from './call.ts';
import { addConfigRoutes } from './config-routes.ts';
import { addDeletionRoutes } from './deletion-routes.ts';
import { addIdRoutes } from './id-routes.ts';
import { NAMESPACE_PREFIX, RESOURCES } from './paths.ts';
import { CONTENT_TYPE, RegistryError } from './refusals.ts';
import { addSubjectRoutes } from './subject-routes.ts';

const METHODS: Method[] = ['GET', 'POST', 'PUT', 'DELETE'];

/** Confluent's schema registry API, over the topics' own schemas. Any broker answers for the whole cluster. */
export function addRegistryRoutes(app: FastifyInstance, broker: Broker): void {
  // The right that a request takes depends on its subject, so `Call` checks it.
  const config = { rule: 'signed-in', takesBasic: true } as const;
  const route: AddRoute = (method, path, answer) => {
    for (const url of [path, `${NAMESPACE_PREFIX}${path}`]) {
      app.route({
        method,
        url,
        config,
        async handler(request, reply): Promise<unknown> {
          broker.checkServing();
          const body = await answer(new Call(broker, request));
          return reply.type(CONTENT_TYPE).send(typeof body === 'string' ? body : JSON.stringify(body));
        },
      });
    }
  };
  addSubjectRoutes(route);
  addIdRoutes(route);
  addDeletionRoutes(route);
  addConfigRoutes(route);

  // Serializers ask for what is optional, such as associations, and go on only if the answer is 404.
  const handler = (): Promise<never> =>
    Promise.reject(new RegistryError('NO_SUCH_ROUTE', 'this schema registry does not support that route'));
  for (const first of ['registry', ...RESOURCES])
    app.route({ method: METHODS, url: `/${first}*`, config, handler });
}
