import type { Int64 } from '@varve/protocol/pulsar';
import { SeededRandom } from '@varve/runtime/simulated';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Standalone } from '../src/standalone.ts';
import { WireClient } from '../src/wire-client.ts';
import { RandomCommands } from './support/random-commands.ts';
import { errorLines, publish, roundTrip, startQuietStandalone, storedTexts } from './support/wire-traffic.ts';

/** Set `VARVE_FUZZ_SEEDS` to search further. */
const SEEDS = Array.from({ length: Number(process.env.VARVE_FUZZ_SEEDS ?? 1) }, (_, index) => index + 1);
const TOPICS = ['fuzzed', 'fuzzed-too'];
const EARLIER = Array.from({ length: 20 }, (_, index) => `earlier ${index}`);

let server: Standalone;
const ledgerIds: Int64[] = [];

beforeAll(async () => {
  server = await startQuietStandalone();
  for (const topic of TOPICS) {
    await publish(server.pulsarUrl, topic, EARLIER);
    const client = await WireClient.connect(server.pulsarUrl);
    client.send({
      type: 'flow',
      consumerId: await client.subscribe(topic, 'untouched', 'shared'),
      messagePermits: 1,
    });
    ledgerIds.push((await client.next('message')).command.messageId.ledgerId);
    await client.close();
  }
});
afterAll(() => server.kill());

/** Reads each topic to its end, which also verifies the checksum of whatever the fuzzing stored. */
async function expectUnharmed(): Promise<string[][]> {
  expect(errorLines(server)).toEqual([]);
  const stored = await Promise.all(TOPICS.map((topic) => storedTexts(server.pulsarUrl, topic)));
  for (const texts of stored) expect(texts.slice(0, EARLIER.length)).toEqual(EARLIER);
  return stored;
}

/** A connection with producers and consumers under the ids that random commands favour. */
async function busyClient(subscription: string): Promise<WireClient> {
  const client = await WireClient.connect(server.pulsarUrl);
  for (const [id, topic] of TOPICS.entries()) {
    await client.request((requestId) => ({ type: 'producer', topic, producerId: id, requestId }));
    await client.request((requestId) => ({
      type: 'subscribe',
      topic,
      subscription,
      subType: 'shared',
      consumerId: id,
      requestId,
    }));
  }
  return client;
}

test.for(SEEDS)('mutated frames harm nothing (seed %i)', async (seed) => {
  const commands = new RandomCommands(new SeededRandom(seed), TOPICS, ledgerIds);
  for (let connection = 0; connection < 200; connection++) {
    const client = await busyClient('mutants');
    client.socket.end(
      Buffer.concat([commands.next(), commands.mutated(), commands.mutated(), commands.mutated()]),
    );
    await client.closed;
  }
  await expectUnharmed();
});

test.for(SEEDS)(
  'well-formed commands in any order harm nothing, and keep their connection (seed %i)',
  async (seed) => {
    const seeds = new SeededRandom(seed);
    const seen = new Set<string>();
    const babble = async (random: SeededRandom): Promise<void> => {
      const commands = new RandomCommands(
        random,
        [...TOPICS, 'fuzzed-partition-0', 'no/such/topic'],
        ledgerIds,
      );
      for (let connection = 0; connection < 8; connection++) {
        const client = await busyClient('a');
        for (const type of ['sendReceipt', 'sendError', 'message', 'ackResponse', 'closeConsumer'] as const) {
          client.on(type, () => seen.add(type));
        }
        for (let burst = 0; burst < 50; burst++) {
          client.socket.write(
            Buffer.concat(Array.from({ length: 1 + random.below(8) }, () => commands.next())),
          );
          await roundTrip(client);
        }
        await client.close();
      }
    };
    await Promise.all([seeds.fork(), seeds.fork(), seeds.fork(), seeds.fork()].map(babble));
    expect(seen.size, 'the commands reached producers and consumers').toBe(5);
    await expectUnharmed();
  },
);

test('all that was stored reads the same after a crash, and after a clean stop', async () => {
  // Its receipt shows that every earlier append has landed.
  for (const topic of TOPICS) await publish(server.pulsarUrl, topic, ['last']);
  const before = await expectUnharmed();
  await server.kill();
  await server.restart();
  expect(await expectUnharmed()).toEqual(before);

  expect(await server.stop()).toEqual({ code: 0, signal: null });
  expect(errorLines(server)).toEqual([]);
  await server.restart();
  expect(await expectUnharmed()).toEqual(before);
});
