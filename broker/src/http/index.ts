export type { FastifyInstance as HttpApp } from 'fastify';
export * from './api/api-routes.ts';
export * from './confluent/registry-routes.ts';
export * from './console-routes.ts';
export { guardRoutes } from './guard.ts';
export * from './http-server.ts';
export * from './iceberg/iceberg-routes.ts';
export * from './pulsar-routes.ts';
