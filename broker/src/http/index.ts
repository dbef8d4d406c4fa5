export * from './http-server.ts';
export * from './pulsar-routes.ts';
