import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { apiNameOf } from '@varve/protocol/kafka';
import { afterAll, describe, expect, test } from 'vitest';
import { Conversation } from '../../../src/differential/conversation.ts';
import { DIFFERENCES, outcomeOn } from '../../../src/differential/differences.ts';
import { Probe } from '../../../src/differential/probe.ts';
import { SEQUENCES, transcriptOf } from '../../../src/differential/sequences.ts';
import { startOracle } from '../../../src/differential/servers.ts';
import { KafkaWireClient } from '../../../src/kafka-wire-client.ts';
import { Standalone } from '../../../src/standalone.ts';

// The same requests go to Varve and to Apache Kafka, and the answers must be the same, or be declared to differ.

const FIRST_SEED = Number(process.env.VARVE_SEED || randomInt(2 ** 31));
const SEED_COUNT = Number(process.env.VARVE_KAFKA_SEEDS || 3);
const SEEDS = Array.from({ length: SEED_COUNT }, (_, index) => FIRST_SEED + index);
const REQUESTS_SHOWN = 8;
const MANUAL = readFileSync(new URL('../../../../docs/kafka-compatibility.md', import.meta.url), 'utf8');

const [oracle, standalone] = await Promise.all([startOracle(), Standalone.start()]);
afterAll(() => Promise.all([oracle.kill(), standalone.kill()]));
const servers = [
  { address: oracle.kafkaAddress, lags: true },
  { address: standalone.kafkaAddress, lags: false },
];

/** The first three cells of each row of the table under that heading. */
function rowsUnder(heading: string): string[][] {
  const section = MANUAL.split('\n## ').find((text) => text.startsWith(heading)) ?? '';
  const [_head, _rule, ...rows] = section.split('\n').filter((line) => line.startsWith('|'));
  return rows.map((row) =>
    row
      .split('|', 4)
      .slice(1)
      .map((cell) => cell.trim()),
  );
}

/** By key. */
async function versionsOffered({ address }): Promise<Map<number, string>> {
  const client = await KafkaWireClient.connect(address);
  const { apiKeys } = await client.call('apiVersions', 0, {});
  await client.close();
  return new Map(
    apiKeys.map(({ apiKey, minVersion, maxVersion }) => [apiKey, `${minVersion}–${maxVersion}`]),
  );
}

describe.concurrent.each(Object.keys(SEQUENCES))('a sequence about %s', { timeout: 240_000 }, (kind) => {
  test.for(SEEDS)('gets the same answers with VARVE_SEED=%i', async (seed, { expect }) => {
    const [kafka, varve] = await Promise.all(servers.map((server) => transcriptOf(server, kind, seed)));
    const both = kafka.exchanges.slice(0, varve.exchanges.length);
    for (const [index, { response }] of both.entries()) {
      const latest = varve.exchanges.slice(Math.max(0, index - REQUESTS_SHOWN), index + 1);
      const story = `after:\n${latest.map(({ request }) => request).join('\n')}\n`;
      expect(varve.exchanges[index].response, story).toEqual(response);
    }
    expect([kafka.failure, varve.failure]).toEqual([undefined, undefined]);
    expect(varve.exchanges).toHaveLength(kafka.exchanges.length);
  });
});

describe.concurrent('they still differ as declared', { timeout: 240_000 }, () => {
  for (const [index, difference] of DIFFERENCES.entries()) {
    const [request, kafka, varve] = difference;
    test(request, async ({ expect }) => {
      const outcomes = servers.map(async (server) => {
        const talk = await Conversation.open(server, `difference-${index}`, FIRST_SEED);
        return outcomeOn(new Probe(talk), difference).finally(() => talk.close());
      });
      expect(await Promise.all(outcomes)).toEqual([kafka, varve]);
      expect(varve).not.toBe(kafka);
    });
  }
});

test('the manual lists just those differences', () => {
  expect(rowsUnder('Differences')).toEqual(DIFFERENCES.map((difference) => difference.slice(0, 3)));
});

test('the manual lists the versions that each offers', async () => {
  const [kafka, varve] = await Promise.all(servers.map(versionsOffered));
  const rows = [...varve].map(([key, versions]) => {
    const name = apiNameOf(key).replace(/^./, (initial) => initial.toUpperCase());
    return [name, kafka.get(key), versions];
  });
  expect(rowsUnder('API versions')).toEqual(rows);
});

test('Varve logged no error', () => {
  expect(standalone.output).not.toMatch(/"level":"(error|fatal)"/);
});
