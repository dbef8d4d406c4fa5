// For `node --import`. Has a server print each HTTP route as it is added.

import { subscribe } from 'node:diagnostics_channel';

subscribe('fastify.initialization', ({ fastify }) => {
  fastify.addHook('onRoute', ({ method, url }) => {
    for (const each of [method].flat()) process.stdout.write(`route: ${each} ${url}\n`);
  });
});
