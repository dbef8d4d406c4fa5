import { join } from 'node:path';
import { createLogger, createRuntime } from '@varve/runtime/real';
import {
  eventually,
  FaultProxy,
  startZooKeeper,
  TetheredProcess,
  type ZooKeeperServer,
} from '@varve/testing';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { change, type MetadataStore, Presence, Records } from '../src/index.ts';
import { openZooKeeperStore } from '../src/zookeeper/index.ts';
import { describeConformance } from './support/conformance.ts';
import { counter } from './support/counter.ts';
import { check, conflictAt, create, createEphemeral, remove, set, show } from './support/operations.ts';
import { recordStates } from './support/waiting.ts';

/** For tests that wait for a deadline, and need the session to survive it. */
const MEDIUM_SESSION_MS = 4000;
/** For tests that wait for the session to expire. */
const SHORT_SESSION_MS = 1500;
const UNAVAILABLE = { code: 'METADATA_UNAVAILABLE' };

const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
const opened: Array<MetadataStore | FaultProxy> = [];
let server: ZooKeeperServer;
let testNumber = 0;

beforeAll(async () => {
  server = await startZooKeeper();
});

afterAll(() => server?.stop());

afterEach(async () => {
  await Promise.all(opened.splice(0).map((closable) => closable.close()));
  testNumber++;
});

async function startProxy(): Promise<FaultProxy> {
  const proxy = await FaultProxy.start(server);
  opened.push(proxy);
  return proxy;
}

/** Each test has a root of its own, two levels deep and missing at first. */
function urlThrough(routes: ReadonlyArray<{ host: string; port: number }>): string {
  return `zk://${routes.map(({ host, port }) => `${host}:${port}`).join(',')}/test-${testNumber}/varve`;
}

function open(proxies: readonly FaultProxy[] = [], sessionTimeoutMs = 30_000): MetadataStore {
  const store = openZooKeeperStore(runtime, urlThrough(proxies.length > 0 ? proxies : [server]), {
    sessionTimeoutMs,
  });
  opened.push(store);
  return store;
}

async function connected(store: MetadataStore): Promise<MetadataStore> {
  await eventually(() => store.sessionState === 'connected', 'a connection');
  return store;
}

/** Loses the next reply that holds `marker`, after letting `passedBytes` of it through. */
function cutReplyHolding(proxy: FaultProxy, marker: string, passedBytes: number): void {
  proxy.tamperWithReplies((chunk, cut) => {
    if (!chunk.includes(marker)) return chunk;
    proxy.heal();
    cut();
    return chunk.subarray(0, passedBytes);
  });
}

describeConformance('ZooKeeper', async (scenario) => {
  const [store, peer] = await Promise.all([connected(open()), connected(open())]);
  await scenario({ runtime, store, peer, reopen: () => connected(open()) });
});

describe("the library's faults", () => {
  test('1: version 0 is a version, not "any"', async () => {
    const store = await connected(open());
    await store.commit([create('/node'), set('/node', 0, 'kept')]);
    for (const stale of [check('/node', 0), set('/node', 0), remove('/node', 0)]) {
      await expect(store.commit([stale])).rejects.toMatchObject(conflictAt('/node'));
    }
    expect(await show(store, '/node')).toBe('kept@1');
  });

  test('2: a connection cut in the middle of a reply keeps the session', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], MEDIUM_SESSION_MS));
    await store.commit([createEphemeral('/me', 'marker'.repeat(1000))]);
    const states = recordStates(store);

    cutReplyHolding(proxy, 'marker', 100);
    await expect(store.get('/me')).rejects.toMatchObject(UNAVAILABLE);
    await connected(store);
    expect(states).not.toContain('expired');
    expect(await store.children('/')).toEqual(['me']);
  });

  test('3: a frozen server is left for another, within the session', async () => {
    const proxies = [await startProxy(), await startProxy()];
    const store = await connected(open(proxies, MEDIUM_SESSION_MS));
    await store.commit([createEphemeral('/me')]);
    const states = recordStates(store);

    proxies.find((proxy) => proxy.openConnections > 0)?.freeze();
    await expect(store.get('/me')).rejects.toMatchObject(UNAVAILABLE);
    await connected(store);
    expect(states).toEqual(['disconnected', 'connected']);
    expect(await store.children('/')).toEqual(['me']);
  });

  test('3: a host that accepts and never answers does not block the others', async () => {
    const proxies = [await startProxy(), await startProxy()];
    for (const proxy of proxies) proxy.freeze();
    const store = open(proxies, MEDIUM_SESSION_MS);
    const mute = await eventually(() => proxies.find((proxy) => proxy.openConnections > 0), 'a dial');

    proxies.find((proxy) => proxy !== mute)?.heal();
    await connected(store);
    expect(await store.children('/')).toEqual([]);
  });

  test('4: expiry is reported while no server can be reached', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], SHORT_SESSION_MS));
    const states = recordStates(store);

    proxy.freeze();
    await eventually(() => store.sessionState === 'expired', 'expiry');
    expect(states.slice(-2)).toEqual(['disconnected', 'expired']);
  });

  test('5: calls made while disconnected end unsent, and a new session follows expiry', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], SHORT_SESSION_MS));
    proxy.refuse();
    await eventually(() => store.sessionState !== 'connected', 'the loss to be noticed');

    await expect(store.commit([create('/never')])).rejects.toMatchObject(UNAVAILABLE);
    await eventually(() => store.sessionState === 'expired', 'expiry');
    proxy.heal();
    await connected(store);
    expect(await new Records(runtime, store).children('/')).toEqual([]);
  });

  test('6: a commit whose reply is lost has an unknown outcome, which Records settles', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy]));
    const states = recordStates(store);

    cutReplyHolding(proxy, '/raw', 0);
    await expect(store.commit([create('/raw')])).rejects.toMatchObject({ code: 'METADATA_OUTCOME_UNKNOWN' });
    cutReplyHolding(proxy, '/settled', 0);
    await new Records(runtime, store).commit([change.create(counter, '/settled', { count: 1 })]);

    expect(states).toEqual(['disconnected', 'connected', 'disconnected', 'connected']);
    expect(await store.children('/')).toEqual(['raw', 'settled']);
  });

  test('7: a request that would drop the connection is never sent', async () => {
    const store = await connected(open());
    const states = recordStates(store);
    const oneLargeValue = [create('/large', 'x'.repeat(1024 * 1024))];
    const manyEmptyValues = Array.from({ length: 30_000 }, (_, index) => create(`/${index}`));

    for (const operations of [oneLargeValue, manyEmptyValues]) {
      await expect(store.commit(operations)).rejects.toMatchObject({ code: 'METADATA_INVALID' });
    }
    await store.sync();
    expect(states).toEqual([]);
  });

  test('an error code that it does not know fails one call, and nothing else', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy]));
    const states = recordStates(store);
    const noNode = Buffer.from('ffffff9b', 'hex');
    const throttled = -127;
    proxy.tamperWithReplies((chunk) => {
      if (chunk.subarray(-4).equals(noNode)) chunk.writeInt32BE(throttled, chunk.length - 4);
      return chunk;
    });

    await expect(store.get('/missing')).rejects.toThrow('answered with error -127');
    await store.sync();
    expect(states).toEqual([]);
  });

  test('a reply that it cannot parse costs one connection', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy]));
    proxy.tamperWithReplies(() => {
      proxy.heal();
      return Buffer.of(0, 0, 0, 1, 0);
    });

    await expect(store.get('/')).rejects.toMatchObject(UNAVAILABLE);
    await connected(store);
    expect(await show(store, '/')).toBe('@0');
  });
});

describe('sessions', () => {
  test('a store opens before its server is up (M1)', async () => {
    const proxy = await startProxy();
    proxy.refuse();
    const store = open([proxy]);
    expect(store.sessionState).toBe('disconnected');
    const patient = new Records(runtime, store).getOrCreate(counter, '/node', () => ({ count: 1 }));
    await expect(store.sync()).rejects.toMatchObject(UNAVAILABLE);

    proxy.heal();
    expect(await patient).toEqual({ value: { count: 1 }, version: 0 });
  });

  test('a create under an existing parent takes one round trip', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], 60_000));
    await store.commit([create('/a/b/first')]);
    let replies = 0;
    proxy.tamperWithReplies((chunk) => {
      replies++;
      return chunk;
    });
    await store.commit([create('/a/b/second')]);
    expect(replies).toBe(1);
  });

  test('equal reads of one turn share a request, and so do its commits', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], 60_000));
    await store.commit([create('/guard', 'shared value'), create('/a/first')]);
    const chunks: Buffer[] = [];
    proxy.tamperWithReplies((chunk) => {
      chunks.push(chunk);
      return chunk;
    });
    const values = await Promise.all([1, 2, 3].map(() => show(store, '/guard')));
    await Promise.all([1, 2, 3].map((number) => store.commit([check('/guard', 0), create(`/a/${number}`)])));
    expect(values).toEqual(Array(3).fill('shared value@0'));
    const replies = Buffer.concat(chunks);
    let count = 0;
    for (let at = 0; at < replies.length; at += 4 + replies.readUInt32BE(at)) count++;
    expect(count).toBe(2);
    expect(await store.children('/a')).toEqual(['1', '2', '3', 'first']);
  });

  test('commits that travel together succeed and fail apart', async () => {
    const store = await connected(open());
    await store.commit([create('/guard'), create('/node')]);
    const outcomesOf = async (...commits) =>
      (await Promise.allSettled(commits.map((each) => store.commit(each)))).map(({ reason }) => reason?.path);

    // A check that has passed once is no longer good after a change to its node.
    const guarded = (path) => [check('/guard', 0), create(path)];
    expect(await outcomesOf(guarded('/early'), [set('/guard', 0)], guarded('/late'))).toEqual([
      undefined,
      undefined,
      '/guard',
    ]);
    expect(
      await outcomesOf([set('/node', 0, 'won')], [set('/node', 0, 'lost')], [create('/new/parent')]),
    ).toEqual([undefined, '/node', undefined]);
    expect(await show(store, '/node')).toBe('won@1');
    expect(await store.children('/')).toEqual(['early', 'guard', 'new', 'node']);
  });

  test('when the reply to commits that travel together is lost, the outcome of each is unknown', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], MEDIUM_SESSION_MS));
    cutReplyHolding(proxy, 'marker', 0);
    const outcomes = await Promise.allSettled(
      ['/marker', '/other'].map((path) => store.commit([create(path)])),
    );
    expect(outcomes.map(({ reason }) => reason?.code)).toEqual(Array(2).fill('METADATA_OUTCOME_UNKNOWN'));
  });

  test('replies are read wherever the network cuts them', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy]));
    const values = ['', 'short', 'long'.repeat(50_000), 'last'];
    await store.commit(values.map((value, index) => create(`/${index}`, value)));
    for (const keptBytes of [1, 3, 4, 5, 30]) {
      let kept = Buffer.alloc(0);
      proxy.tamperWithReplies((chunk) => {
        const bytes = Buffer.concat([kept, chunk]);
        const isLast = bytes.includes('last');
        kept = bytes.subarray(isLast ? bytes.length : keptBytes);
        return bytes.subarray(0, bytes.length - kept.length);
      });
      const shown = [0, 1, 2].map((index) => show(store, `/${index}`));
      await eventually(() => kept.length > 0, 'a part of a reply');
      expect(await Promise.all([...shown, show(store, '/3')])).toEqual(values.map((value) => `${value}@0`));
    }
  });

  test('watches report what changed during a cut, and go on after it', async () => {
    const proxy = await startProxy();
    const [store, peer] = await Promise.all([connected(open([proxy])), connected(open())]);
    const paths = Array.from({ length: 1200 }, (_, index) => `/${index}`);
    const reported = new Set<string>();
    for (const path of paths) store.watch(path, () => reported.add(path));
    const allReported = async (): Promise<void> => {
      await eventually(() => reported.size === paths.length, 'every watch');
      reported.clear();
    };
    await allReported();

    proxy.refuse();
    await peer.commit(paths.map((path) => create(path)));
    proxy.heal();
    await allReported();
    await peer.commit(paths.map((path) => set(path, 0)));
    await allReported();
    expect(await show(store, '/1199')).toBe('@1');
  });

  test('a presence and its watch come back in a new session', async () => {
    const proxy = await startProxy();
    const [store, observer] = await Promise.all([
      connected(open([proxy], SHORT_SESSION_MS)),
      connected(open()),
    ]);
    await new Presence(runtime, new Records(runtime, store), counter, '/me').announce({ count: 1 });

    proxy.refuse();
    await eventually(async () => (await observer.get('/me')) === undefined, 'the server to end the session');
    proxy.heal();
    const restored = await eventually(() => new Records(runtime, observer).get(counter, '/me'), 'the record');
    expect(restored.value).toEqual({ count: 1 });
  });

  test('closing does not wait for ever on a frozen server', async () => {
    const proxy = await startProxy();
    const store = await connected(open([proxy], SHORT_SESSION_MS));
    proxy.freeze();
    await store.close();
    proxy.heal();
    await eventually(() => proxy.openConnections === 0, 'the socket to close');
    await expect(store.sync()).rejects.toMatchObject({ code: 'METADATA_CLOSED' });
  });

  test('closing leaves no timer or socket, whether connected, refused or in a handshake', async () => {
    const [refusing, frozen] = [await startProxy(), await startProxy()];
    refusing.refuse();
    frozen.freeze();
    const urls = [server, refusing, frozen].map((route) => urlThrough([route]));
    const script = join(import.meta.dirname, 'support', 'open-and-close.ts');

    const child = new TetheredProcess(process.execPath, [
      '--no-warnings',
      '--import',
      'tsx',
      script,
      ...urls,
    ]);
    const { code } = await child.exited;
    expect(child.output.trim()).toBe('[]');
    expect(code).toBe(0);
  });
});
