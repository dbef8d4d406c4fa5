import { sleep } from '@varve/runtime';
import { expect, test } from 'vitest';
import { create, createEphemeral, set, show } from './support/operations.ts';
import { type SimulatedWorld, simulate } from './support/simulated-world.ts';
import { recordStates, until } from './support/waiting.ts';

const UNAVAILABLE = { code: 'METADATA_UNAVAILABLE' };
const UNKNOWN = { code: 'METADATA_OUTCOME_UNKNOWN' };

test("a client's calls are served and answered in order", () =>
  simulate(async ({ start }) => {
    const { store } = start();
    const versions = Array.from({ length: 200 }, (_, version) => version);
    const answered: number[] = [];
    await Promise.all([
      store.commit([create('/node')]),
      ...versions.map((version) => store.commit([set('/node', version)]).then(() => answered.push(version))),
    ]);
    expect(answered).toEqual(versions);
  }));

test('answers keep their order when the clock of the client changes its rate', () =>
  simulate(async ({ clock, machine, start }) => {
    const { store } = start();
    const calls = Array.from({ length: 200 }, (_, call) => call);
    const answered: number[] = [];
    for (const call of calls) {
      machine.clock.rate = call % 2 === 0 ? 0.1 : 10;
      void store.sync().then(() => answered.push(call));
      await sleep(clock, 0.5);
    }
    await sleep(clock, 10_000);
    expect(answered).toEqual(calls);
  }));

test('a dead process hears nothing, though what it had sent lands', () =>
  simulate(async ({ clock, start }) => {
    const { process, store } = start();
    const heard: string[] = [];
    store.watch('/sent', () => heard.push('watch'));
    void store.commit([create('/sent')]).finally(() => heard.push('reply'));
    process.kill();
    void store.commit([create('/posthumous')]).finally(() => heard.push('reply'));

    await sleep(clock, 60_000);
    expect(heard).toEqual([]);
    expect(await start().store.children('/')).toEqual(['sent']);
  }));

test("a dead process's ephemerals go after a session timeout, and a live one's stay", () =>
  simulate(async ({ clock, metadata, start }) => {
    const [victim, survivor] = [start(), start()];
    await victim.store.commit([createEphemeral('/victim')]);
    await survivor.store.commit([createEphemeral('/survivor')]);
    victim.process.kill();

    await sleep(clock, 0.95 * metadata.sessionTimeoutMs);
    expect(await survivor.store.children('/')).toEqual(['survivor', 'victim']);
    await sleep(clock, metadata.sessionTimeoutMs / 2);
    expect(await survivor.store.children('/')).toEqual(['survivor']);
  }));

test('a long pause costs the session, which the process learns when it resumes', () =>
  simulate(async ({ clock, metadata, start }) => {
    const { process, store } = start();
    const states = recordStates(store);
    await store.commit([createEphemeral('/me')]);
    process.pause();
    await sleep(clock, 2 * metadata.sessionTimeoutMs);
    expect(await start().store.get('/me')).toBeUndefined();
    expect(states).toEqual([]);

    process.resume();
    await until(clock, () => states.length === 2, 'a new session');
    expect(states).toEqual(['expired', 'connected']);
  }));

test('a short outage fails calls and keeps sessions', () =>
  simulate(async ({ clock, metadata, start }) => {
    const { store } = start();
    const states = recordStates(store);
    await store.commit([createEphemeral('/me')]);

    const underWay = store.commit([create('/doubtful')]);
    metadata.setAvailable(false);
    await expect(underWay).rejects.toMatchObject(UNKNOWN);
    await expect(store.commit([create('/never')])).rejects.toMatchObject(UNAVAILABLE);
    await expect(store.get('/me')).rejects.toMatchObject(UNAVAILABLE);

    metadata.setAvailable(true);
    await until(clock, () => store.sessionState === 'connected', 'a connection');
    expect(states).toEqual(['disconnected', 'connected']);
    expect(await store.children('/')).toEqual(['me']);
  }));

test('a client that was cut off for long gets a new session, and hears of what it missed', () =>
  simulate(async ({ clock, metadata, start }) => {
    const { store } = start();
    const states = recordStates(store);
    let calls = 0;
    store.watch('/news', () => calls++);
    await store.sync();

    metadata.setReachable(store, false);
    await start().store.commit([create('/news')]);
    await until(clock, () => store.sessionState === 'expired', 'expiry');
    expect(calls).toBe(1);

    metadata.setReachable(store, true);
    await until(clock, () => calls === 2, 'the watch');
    expect(states).toEqual(['disconnected', 'expired', 'connected']);
  }));

test('a lost reply leaves some commits applied and others not', () =>
  simulate(async ({ metadata, start }) => {
    const { store } = start();
    metadata.faults = { lostReplyRate: 1, staleReadRate: 0 };
    for (let index = 0; index < 40; index++) {
      await expect(store.commit([create(`/${index}`)])).rejects.toMatchObject(UNKNOWN);
    }
    const applied = await store.children('/');
    expect(applied.length).toBeGreaterThan(0);
    expect(applied.length).toBeLessThan(40);
  }));

async function readWhileAnotherWrites({ metadata, start }: SimulatedWorld): Promise<void> {
  const [writer, reader] = [start().store, start().store];
  metadata.faults.staleReadRate = 0.8;
  await reader.commit([create('/node')]);
  let lastSeen = 0;
  let staleReads = 0;
  for (let version = 1; version <= 100; version++) {
    await writer.commit([set('/node', version - 1)]);
    expect(await show(writer, '/node')).toBe(`@${version}`);
    const seen = (await reader.get('/node'))?.version ?? -1;
    expect(seen).toBeGreaterThanOrEqual(lastSeen);
    if (seen < version) staleReads++;
    lastSeen = seen;
  }
  expect(staleReads).toBeGreaterThan(0);
}

test("stale reads lag, but never go back or miss the client's own commits", () =>
  simulate(readWhileAnotherWrites));

test('one seed gives one history', async () => {
  async function finishingTimeFor(seed: number): Promise<number> {
    let finishedAt = 0;
    await simulate(async (world) => {
      await readWhileAnotherWrites(world);
      finishedAt = world.clock.monotonic();
    }, seed);
    return finishedAt;
  }
  const first = await finishingTimeFor(7);
  expect(await finishingTimeFor(7)).toBe(first);
  expect(await finishingTimeFor(8)).not.toBe(first);
});
