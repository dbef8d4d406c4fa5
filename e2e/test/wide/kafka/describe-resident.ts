import { afterAll, describe, expect, test, vi } from 'vitest';
import type { KafkaSuite } from '../../../src/clients/kafka/programs.ts';

/** Most of a scenario is spent waiting for a heartbeat or a timer. */
const AT_ONCE = 10;
const SCENARIO_TIMEOUT_MS = 240_000;

/** Makes a test of each of the program's scenarios. */
export function describeResident(client: string, { program, servers }: KafkaSuite): void {
  vi.setConfig({ maxConcurrency: AT_ONCE });
  afterAll(async () => {
    await program.close();
    await servers.close();
  });

  describe.concurrent(client, { timeout: SCENARIO_TIMEOUT_MS }, () => {
    for (const title of program.titles) test(title, () => program.play(title));
  });

  test('no server logged an error', () => {
    expect(servers.errors).toEqual([]);
  });
}
