import { readFileSync } from 'node:fs';
import { type Admin, type ConnectorDefinition, connect, createAdmin } from '@varve/client';
import { KiB } from '@varve/runtime';
import { DebianServer, eventually } from '@varve/testing';
import { Standalone } from '../../src/standalone.ts';
import { inScratchDirectory, percentile, type Scenario } from '../scenario.ts';
import { type Bridge, messagesUpTo, natsBridges, redisBridges } from './bridges.ts';

const MESSAGE_COUNT = 300_000;
const ROUNDS = 3;
const PATIENCE_MS = 300_000;

/** Each kind of connector on standalone, beside a plain client that does only the far side's half of its work. */
export const connectors: Scenario = (options, report) =>
  inScratchDirectory(options, async (dataDirectory) => {
    const count = Math.ceil(MESSAGE_COUNT * options.scale);
    const [server, nats, redis] = await Promise.all([
      Standalone.start({ dataDirectory }),
      DebianServer.nats(),
      DebianServer.redis(),
    ]);
    try {
      const admin = createAdmin(server.httpUrl);
      const client = await connect(server.pulsarUrl);
      await (await client.producer('filled')).sendAll(messagesUpTo(count));
      await client.close();
      for (const bridgesTo of [() => natsBridges(nats, count), () => redisBridges(redis, count)])
        for await (const bridge of bridgesTo()) {
          const rates = await ratesOf(admin, bridge, count);
          report(bridge.kind, { ...rates, brokerPeakMiB: peakMiBOf(server) });
        }
    } finally {
      await Promise.all([server.kill(), nats.kill(), redis.kill()]);
    }
  });

async function ratesOf(admin: Admin, bridge: Bridge, count: number): Promise<Record<string, number>> {
  const [plain, connector]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    await bridge.reset();
    const startMs = performance.now();
    await bridge.runPlainly();
    plain.push((1000 * count) / (performance.now() - startMs));
    await bridge.reset();
    const name = `${bridge.kind}-${round}`;
    const topic = bridge.kind.endsWith('source') ? name : 'filled';
    connector.push(
      await rateOf(admin, name, { ...bridge.fields, kind: bridge.kind, topic } as ConnectorDefinition, count),
    );
  }
  const [connectorPerSecond, plainPerSecond] = [percentile(connector, 0.5), percentile(plain, 0.5)];
  return { connectorPerSecond, plainPerSecond, ratio: connectorPerSecond / plainPerSecond };
}

/** From when it is first seen running, since a task starts up to half a second after it is made. */
async function rateOf(
  admin: Admin,
  name: string,
  definition: ConnectorDefinition,
  count: number,
): Promise<number> {
  await admin.connectors.create(name, definition);
  const first = await eventually(async () => {
    const { state, moved } = await admin.connectors.get(name);
    return state === 'running' && { moved, atMs: performance.now() };
  }, `${name} to run`);
  await eventually(
    async () => (await admin.connectors.get(name)).moved >= count,
    `${name} to finish`,
    PATIENCE_MS,
  );
  const rate = (1000 * (count - first.moved)) / (performance.now() - first.atMs);
  await admin.connectors.delete(name);
  return rate;
}

function peakMiBOf({ process }: Standalone): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${process.child.pid}/status`, 'utf8'))?.[1]) / KiB;
}
