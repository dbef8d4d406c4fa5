import { freePort } from '@varve/testing';
import { expect, test } from 'vitest';
import { FAR_SIDES } from '../../src/connectors/real/index.ts';

test.for([
  ['redis-key-sink', 'redis'],
  ['jetstream-sink', 'nats'],
])('a %s does not try to connect for a task that has been stopped', async ([kind, scheme]) => {
  const definition = { kind, url: `${scheme}://127.0.0.1:${await freePort()}`, prefix: '' };
  await expect(FAR_SIDES.openSink(definition, 'lane', AbortSignal.abort())).rejects.toThrow('aborted');
});
