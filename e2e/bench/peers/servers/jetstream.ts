import { goTool, LOOPBACK, lastingPort } from '@varve/testing';
import type { System } from '../../system.ts';
import type { Target } from '../load.ts';

/** The load finds a stream's leader by its name, which is its place in the list of addresses. */
const NAMES = [0, 1, 2];

/** @param syncInterval how often each server fsyncs. Its default is `2m`. */
export async function startJetStream(system: System, syncInterval: '2m' | 'always'): Promise<Target> {
  const program = await goTool('nats-server');
  const address = async (): Promise<string> => `${LOOPBACK}:${await lastingPort()}`;
  const nodes = await Promise.all(
    NAMES.map(async (name) => ({
      name,
      client: await address(),
      route: await address(),
      http: await address(),
    })),
  );
  const routes = nodes.map(({ route }) => `"nats://${route}"`).join(', ');
  await Promise.all(
    nodes.map(({ name, client, route, http }) => {
      const file = system.writeLines(`node-${name}.conf`, [
        `server_name: "${name}"`,
        `listen: "${client}"`,
        `http: "${http}"`,
        `jetstream { store_dir: "node-${name}", sync_interval: "${syncInterval}" }`,
        `cluster { name: bench, listen: "${route}", routes: [${routes}] }`,
      ]);
      return system.serve(
        program,
        ['--config', file],
        async () => (await fetch(`http://${http}/healthz`)).ok,
      );
    }),
  );
  return { driver: 'jetstream', address: nodes.map(({ client }) => `nats://${client}`).join(',') };
}
