import { sleep } from '@varve/runtime';
import { expect, test } from 'vitest';
import { Presence } from '../src/index.ts';
import { counter } from './support/counter.ts';
import { createEphemeral } from './support/operations.ts';
import { type Client, simulate } from './support/simulated-world.ts';

const PATH = '/live/me';

function presenceOf({ process, records }: Client): Presence<{ count: number }> {
  return new Presence(process, records, counter, PATH);
}

async function countSeenBy({ records }: Client): Promise<number | undefined> {
  return (await records.getLatest(counter, PATH))?.value.count;
}

test.each([1, 2, 3, 4, 5])('the latest value comes back after each expiry (seed %i)', (seed) =>
  simulate(async ({ clock, metadata, start }) => {
    metadata.faults = { lostReplyRate: 0.3, staleReadRate: 0.5 };
    const [client, observer] = [start(), start()];
    const presence = presenceOf(client);
    for (let count = 0; count < 10; count++) {
      await presence.announce({ count });
      expect(await countSeenBy(observer)).toBe(count);
      metadata.expire(client.store);
      await sleep(clock, 30_000);
      expect(await countSeenBy(observer)).toBe(count);
    }
    expect(client.process.logs).toEqual([]);
  }, seed),
);

test("a restarted process replaces its record, which then outlasts the old run's session", () =>
  simulate(async ({ clock, metadata, start }) => {
    const [oldRun, observer] = [start(), start()];
    await presenceOf(oldRun).announce({ count: 1 });
    oldRun.process.kill();
    await presenceOf(start()).announce({ count: 2 });
    expect(await countSeenBy(observer)).toBe(2);

    let calls = 0;
    observer.store.watch(PATH, () => calls++);
    await sleep(clock, 3 * metadata.sessionTimeoutMs);
    expect(calls).toBe(1);
    expect(await countSeenBy(observer)).toBe(2);
  }));

test('a record that a newer build left is replaced too', () =>
  simulate(async ({ start }) => {
    await start().store.commit([createEphemeral(PATH, '{"format":9,"stamp":"s","data":null}')]);
    const client = start();
    await presenceOf(client).announce({ count: 1 });
    expect(await countSeenBy(client)).toBe(1);
  }));

test('a stopped presence is not renewed', () =>
  simulate(async ({ clock, metadata, start }) => {
    const client = start();
    const presence = presenceOf(client);
    await presence.announce({ count: 1 });
    presence.stop();
    metadata.expire(client.store);
    await sleep(clock, 30_000);
    expect(await countSeenBy(client)).toBeUndefined();
  }));
