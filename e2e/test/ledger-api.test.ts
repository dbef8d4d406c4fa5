import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { LedgerError as InternalLedgerError, LEDGER_ERROR_CODES } from '@varve/bookie';
import type * as LedgerApi from '@varve/cli/ledger';
import type { LedgerReader, Ledgers, LedgerWriter, Quorums } from '@varve/cli/ledger';
import { KiB, MiB } from '@varve/runtime';
import {
  eventually,
  FaultProxy,
  freePort,
  startZooKeeper,
  temporaryDirectory,
  type ZooKeeperServer,
} from '@varve/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchVarve, VarveProcess } from '../src/varve-process.ts';
import { commandIn, installVarve, REPOSITORY } from './support/installed-package.ts';
import { range } from './support/range.ts';
import { expectOneLine, runToEnd } from './support/run-to-end.ts';

const MANUAL = readFileSync(join(REPOSITORY, 'docs/ledgers.md'), 'utf8');
const ROOT = 'ledger-api';

class BookieProcess {
  private constructor(
    readonly dataDirectory: string,
    readonly args: readonly string[],
    public process: VarveProcess,
  ) {}

  static async start(): Promise<BookieProcess> {
    const dataDirectory = temporaryDirectory();
    const args = bookieArgs(metadata, dataDirectory);
    return new BookieProcess(dataDirectory, args, await VarveProcess.start(args));
  }

  /** It picks new ports. */
  async restart(): Promise<void> {
    this.process = await VarveProcess.start(this.args);
  }

  get entryLogBytes(): number {
    const folder = join(this.dataDirectory, 'entries');
    return readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  }
}

function bookieArgs(url: string, dataDirectory = temporaryDirectory()): string[] {
  const directories = ['--data-dir', dataDirectory, '--journal-dir', temporaryDirectory()];
  return [
    'bookie',
    '--metadata',
    url,
    ...directories,
    '--bookie-port',
    '0',
    '--http-port',
    '0',
    '--grpc-port',
    '0',
  ];
}

let zooKeeper: ZooKeeperServer;
let metadata: string;
let project: string;
let api: typeof LedgerApi;
let bookies: [BookieProcess, BookieProcess, BookieProcess];
let ledgers: Ledgers;

beforeAll(async () => {
  const starting = startZooKeeper();
  project = installVarve();
  api = await import(createRequire(join(project, 'user.js')).resolve('varve/ledger'));
  zooKeeper = await starting;
  metadata = zooKeeper.url(ROOT);
  bookies = await Promise.all([BookieProcess.start(), BookieProcess.start(), BookieProcess.start()]);
  ledgers = await api.connectLedgers({ metadata });
});

afterAll(async () => {
  await ledgers.close();
  await Promise.all(bookies.map((bookie) => bookie.process.kill()));
  await zooKeeper.stop();
});

const textOf = (entryId: number): string => `entry ${entryId} `.repeat(1 + (entryId % 20));
const quorums = (ensemble: number, write: number, ack: number): Quorums => ({ ensemble, write, ack });

/** Makes all the appends at once. */
function appendRange(writer: LedgerWriter, from: number, to: number): Promise<number[]> {
  return Promise.all(range(from, to).map((entryId) => writer.append(Buffer.from(textOf(entryId)))));
}

async function textsOf(reader: LedgerReader, firstEntryId = 0): Promise<string[]> {
  const texts: string[] = [];
  for await (const { payload } of reader.entries(firstEntryId)) texts.push(String(payload));
  return texts;
}

function firstOf<T>(items: AsyncIterable<T>): Promise<IteratorResult<T>> {
  return items[Symbol.asyncIterator]().next();
}

async function expectRejection(call: Promise<unknown>, code: string, message = /./): Promise<void> {
  await expect(call).rejects.toBeInstanceOf(api.LedgerError);
  await expect(call).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
}

describe.each([
  ['3/3/2', quorums(3, 3, 2)],
  ['3/2/2', quorums(3, 2, 2)],
  ['3/1/1', quorums(3, 1, 1)],
])('at %s', (_, chosen) => {
  test('pipelined appends are confirmed in order, and read back', async () => {
    const writer = await ledgers.create({ quorums: chosen });
    const confirmed: number[] = [];
    const appends = range(0, 2000).map(async (entryId) =>
      confirmed.push(await writer.append(Buffer.from(textOf(entryId)))),
    );
    expect(writer.unconfirmedBytes).toBeGreaterThan(0);
    const end = await writer.close();
    await Promise.all(appends);
    const texts = range(0, 2000).map(textOf);
    expect(confirmed).toEqual(range(0, 2000));
    expect(end).toEqual({ lastEntryId: 1999, bytes: texts.join('').length });

    const reader = await ledgers.open(writer.ledgerId);
    expect(reader.end).toEqual(end);
    expect(await textsOf(reader)).toEqual(texts);
    expect(await reader.read(5, { lastEntryId: 5 })).toEqual([
      { entryId: 5, payload: Buffer.from(textOf(5)) },
    ]);
    expect(await reader.read(2000)).toEqual([]);
  });

  test('a reader tails a writer to its last entry, and sees it close', async () => {
    const writer = await ledgers.create({ quorums: chosen });
    const reader = await ledgers.open(writer.ledgerId);
    const seen: string[] = [];
    for (const upTo of [1, 50]) {
      await appendRange(writer, seen.length, upTo);
      await eventually(async () => (await reader.refresh()) === upTo - 1, 'the reader to catch up');
      seen.push(...(await textsOf(reader, seen.length)));
    }
    expect(seen).toEqual(range(0, 50).map(textOf));
    expect(reader.end).toBeUndefined();
    const end = await writer.close();
    await reader.refresh();
    expect(reader.end).toEqual(end);
  });

  test('a follower gets each entry as it is confirmed, and ends with the ledger', async () => {
    const writer = await ledgers.create({ quorums: chosen });
    const reader = await ledgers.open(writer.ledgerId);
    const seen: string[] = [];
    const following = (async () => {
      for await (const { payload } of reader.follow()) seen.push(String(payload));
    })();
    for (const upTo of [1, 50]) {
      await appendRange(writer, seen.length, upTo);
      await eventually(() => seen.length === upTo, 'the follower to catch up');
    }
    await writer.close();
    await following;
    expect(seen).toEqual(range(0, 50).map(textOf));
  });

  test('recovery fences a live writer, and keeps all that it confirmed', async () => {
    const writer = await ledgers.create({ quorums: chosen });
    const keepWriting = async (): Promise<void> => {
      for (let next = 0; ; next += 20) await appendRange(writer, next, next + 20);
    };
    const writing = keepWriting().catch((error: unknown) => error);
    await eventually(() => writer.lastConfirmed > 100, 'the writer to get going');
    const [reader, rival] = await Promise.all([
      ledgers.recover(writer.ledgerId),
      ledgers.recover(writer.ledgerId),
    ]);
    expect(await writing).toMatchObject({ code: 'LEDGER_FENCED', outcome: 'unknown' });
    expect(rival.end).toEqual(reader.end);
    expect(reader.lastConfirmed).toBeGreaterThanOrEqual(writer.lastConfirmed);
    expect(await textsOf(reader)).toEqual(range(0, reader.lastConfirmed + 1).map(textOf));
  });
});

test('a bookie is killed in mid-write, returns on a new port, and is repaired', async () => {
  const [victim, ...others] = bookies;
  const tolerant = await ledgers.create({ quorums: quorums(3, 3, 2) });
  const dependent = await ledgers.create({ quorums: quorums(3, 2, 2) });
  await Promise.all([appendRange(tolerant, 0, 100), appendRange(dependent, 0, 100)]);
  const underWay = [appendRange(tolerant, 100, 500), appendRange(dependent, 100, 500)];
  await victim.process.kill();
  await appendRange(tolerant, 500, 600);
  underWay.push(appendRange(dependent, 500, 600));
  await tolerant.close();
  expect(dependent.lastConfirmed).toBeLessThan(599);
  await expectRejection(ledgers.repair(tolerant.ledgerId), 'BOOKIES_UNAVAILABLE');

  const degraded = await ledgers.create();
  expect(await appendRange(degraded, 0, 10)).toEqual(range(0, 10));
  await degraded.close();

  await victim.restart();
  await Promise.all(underWay);
  await dependent.close();
  const texts = range(0, 600).map(textOf);
  expect(await textsOf(await ledgers.open(dependent.ledgerId))).toEqual(texts);
  // The bookies' own repair races with this one, so the count may be anything.
  await ledgers.repair(tolerant.ledgerId);
  expect(await ledgers.repair(tolerant.ledgerId)).toBe(0);

  // The repaired bookie alone now has everything, but cannot confirm a write.
  const stranded = await ledgers.create({ timeoutMs: 200 });
  await Promise.all(others.map((bookie) => bookie.process.kill()));
  expect(await textsOf(await ledgers.open(tolerant.ledgerId))).toEqual(texts);
  await expectRejection(stranded.append(Buffer.from('lonely')), 'BOOKIES_UNAVAILABLE', /within 200 ms/);
  await Promise.all(others.map((bookie) => bookie.restart()));
  await eventually(() => ledgers.repair(dependent.ledgerId).then(() => true), 'all three bookies to answer');
});

test('deleting a ledger frees its disk space, and leaves the others', async () => {
  const [kept, doomed] = await Promise.all([ledgers.create(), ledgers.create()]);
  await appendRange(kept, 0, 10);
  await Promise.all(range(0, 20).map(() => doomed.append(Buffer.alloc(MiB))));
  await Promise.all([kept.close(), doomed.close()]);
  await eventually(
    () => bookies.every((bookie) => bookie.entryLogBytes > 12 * MiB),
    'the entries to be flushed',
  );

  await ledgers.delete(doomed.ledgerId);
  await eventually(() => bookies.every((bookie) => bookie.entryLogBytes < 8 * MiB), 'the space to be freed');
  await expectRejection(ledgers.open(doomed.ledgerId), 'NO_SUCH_LEDGER');
  await expect(ledgers.delete(doomed.ledgerId)).resolves.toBeUndefined();
  expect(await textsOf(await ledgers.open(kept.ledgerId))).toEqual(range(0, 10).map(textOf));
});

describe('bad input', () => {
  /** What a program with no type checker may pass. */
  const unchecked = (value: unknown): never => value as never;

  test.for([quorums(2, 3, 2), quorums(3, 2, 3), quorums(3, 3, 0), quorums(31, 3, 2), quorums(3, 2.5, 2)])(
    'the quorums %j are refused with the rule',
    (bad) => expectRejection(ledgers.create({ quorums: bad }), 'INVALID_ARGUMENT', /ensemble ≥ write/),
  );

  test('an ensemble larger than the cluster is refused', async () => {
    await expectRejection(
      ledgers.create({ quorums: quorums(4, 3, 2) }),
      'NOT_ENOUGH_BOOKIES',
      /3 are running/,
    );
  });

  test.for<[unknown, RegExp]>([
    [{ quorum: quorums(3, 3, 3) }, /"quorum"/],
    [{ quorums: null }, /quorums/],
    [{ quorums: { ensemble: 3 } }, /write/],
    [{ timeoutMs: -1 }, /timeoutMs/],
    [{ label: 'x'.repeat(2049) }, /2048/],
    [null, /object/],
  ])('mistaken options for create are named (%#)', ([options, named]) =>
    expectRejection(ledgers.create(unchecked(options)), 'INVALID_ARGUMENT', named),
  );

  test.for<[unknown, RegExp]>([
    [undefined, /object/],
    [{ metadata: 'localhost:2181' }, /zk:\/\/HOST:PORT/],
    [{ url: 'zk://localhost:2181/varve' }, /metadata/],
  ])('mistaken options for connecting are named (%#)', ([options, named]) =>
    expectRejection(api.connectLedgers(unchecked(options)), 'INVALID_ARGUMENT', named),
  );

  test('ids that are not whole numbers, or name no ledger, are refused', async () => {
    const writer = await ledgers.create();
    const reader = await ledgers.open(writer.ledgerId);
    for (const id of [-1, 1.5, Number.NaN, unchecked('../1'), unchecked(1n)]) {
      for (const call of [ledgers.open, ledgers.recover, ledgers.repair, ledgers.delete, reader.read]) {
        await expectRejection(call(id), 'INVALID_ARGUMENT');
      }
      await expectRejection(textsOf(reader, id), 'INVALID_ARGUMENT');
      await expectRejection(firstOf(reader.follow(id)), 'INVALID_ARGUMENT');
    }
    await expectRejection(
      firstOf(reader.follow(0, unchecked({ signal: true }))),
      'INVALID_ARGUMENT',
      /signal/,
    );
    await expectRejection(ledgers.recover(2 ** 50), 'NO_SUCH_LEDGER');
    await expectRejection(ledgers.repair(writer.ledgerId), 'INVALID_ARGUMENT', /close or recover it/);
    expect(await writer.close()).toEqual({ lastEntryId: -1, bytes: 0 });
  });

  test('entries of 0 bytes to 16 MiB are stored, and a refused one uses no id', async () => {
    const writer = await ledgers.create({ quorums: quorums(1, 1, 1) });
    const largest = Buffer.alloc(16 * MiB, 'varve');
    await expectRejection(writer.append(Buffer.alloc(16 * MiB + 1)), 'ENTRY_TOO_LARGE', /16777216/);
    await expectRejection(writer.append(unchecked('text')), 'INVALID_ARGUMENT', /Uint8Array/);
    expect(await Promise.all([writer.append(new Uint8Array(0)), writer.append(largest)])).toEqual([0, 1]);
    await writer.close();
    await expectRejection(writer.append(Buffer.alloc(1)), 'WRITER_CLOSED');

    const reader = await ledgers.open(writer.ledgerId);
    expect(await reader.read(0, { maxBytes: KiB })).toEqual([{ entryId: 0, payload: Buffer.alloc(0) }]);
    expect((await reader.read(1)).map(({ payload }) => payload.equals(largest))).toEqual([true]);
  });
});

describe('while ZooKeeper is away', () => {
  let proxy: FaultProxy;
  let throughProxy: string;
  beforeAll(async () => {
    proxy = await FaultProxy.start(zooKeeper);
    throughProxy = `zk://${proxy.host}:${proxy.port}/${ROOT}`;
  });
  afterAll(() => proxy.close());

  test.for(['refuse', 'freeze'] as const)(
    'connecting gives up in time, and says on what (%s)',
    async (fault) => {
      proxy[fault]();
      const connecting = api.connectLedgers({ metadata: throughProxy, timeoutMs: 200 });
      await expectRejection(connecting, 'METADATA_UNAVAILABLE', new RegExp(`${throughProxy} within 200 ms`));
    },
  );

  test('appends go on, other calls give up for good, and the client works again afterwards', async () => {
    proxy.heal();
    const client = await eventually(
      () => api.connectLedgers({ metadata: throughProxy, timeoutMs: 1000 }),
      'a connection',
    );
    const writer = await client.create();
    proxy.refuse();
    expect(await appendRange(writer, 0, 10)).toEqual(range(0, 10));
    const calls = [client.create(), client.delete(writer.ledgerId), writer.close()];
    await Promise.all(calls.map((call) => expectRejection(call, 'METADATA_UNAVAILABLE', /within 1000 ms/)));

    proxy.heal();
    const reader = await eventually(() => client.recover(writer.ledgerId), 'ZooKeeper to be back');
    expect(await textsOf(reader)).toEqual(range(0, 10).map(textOf));
    await client.close();
    await expectRejection(client.create(), 'METADATA_UNAVAILABLE', /closed/);
  });

  test('a bookie is live but not ready, says what it waits for, and then joins', async () => {
    proxy.refuse();
    const port = String(await freePort());
    const child = launchVarve([...bookieArgs(`${throughProxy}-late`), '--http-port', port]);
    const statusOf = async (route: string): Promise<number> =>
      (await fetch(`http://127.0.0.1:${port}/${route}`)).status;
    await eventually(async () => (await statusOf('live')) === 200, 'the bookie to be live');
    await eventually(() => child.output.includes('cannot reach ZooKeeper'), 'the bookie to say why it waits');
    expect(child.output).toContain(`${proxy.host}:${proxy.port}`);
    expect(await statusOf('ready')).toBe(503);

    proxy.heal();
    await eventually(async () => (await statusOf('ready')) === 200, 'the bookie to be ready');
    child.signal('SIGTERM');
    expect(await child.exited).toEqual({ code: 0, signal: null });
    expect(child.output).toMatch(/Varve bookie \S+ is ready\n {2}Bookie {2}127\.0\.0\.1:\d+\n/);
  });
});

test('a spare takes the place of a frozen bookie that every entry needs', async () => {
  const writer = await ledgers.create({ quorums: quorums(3, 3, 3) });
  await appendRange(writer, 0, 100);
  const spare = await BookieProcess.start();
  bookies[0].process.child.signal('SIGSTOP');
  try {
    await appendRange(writer, 100, 200);
    expect(await textsOf(await ledgers.recover(writer.ledgerId))).toEqual(range(0, 200).map(textOf));
  } finally {
    bookies[0].process.child.signal('SIGCONT');
    await spare.process.kill();
  }
});

describe.concurrent('a bookie gives one line', () => {
  test.for([
    ['--bookie-port', 'Bookie'],
    ['--http-port', 'HTTP'],
  ] as const)('when its %s is in use', async ([flag, label]) => {
    const port = bookies[0].process.detail(label).replace(/^.*:/, '');
    const outcome = await runToEnd([commandIn(project), ...bookieArgs(metadata), flag, port]);
    expectOneLine(outcome, `${port}: the port is in use`, flag);
  });

  test('when its directory is locked', async () => {
    const [{ args, dataDirectory }] = bookies;
    expectOneLine(
      await runToEnd([commandIn(project), ...args]),
      `${dataDirectory} is in use`,
      'stop that process',
    );
  });
});

describe.concurrent("a user's program", () => {
  function run(name: string, source: string): ReturnType<typeof runToEnd> {
    writeFileSync(join(project, name), source.replace(/zk:\/\/[^']+/, metadata));
    return runToEnd([name], { cwd: project });
  }
  const blockOf = (language: string): string => MANUAL.split(`\`\`\`${language}\n`)[1]?.split('```')[0] ?? '';

  test("the manual's example prints what the manual says, and exits by itself", async () => {
    expect(await run('example.js', blockOf('js'))).toEqual({ code: 0, stdout: blockOf('text'), stderr: '' });
  });

  test('exits by itself after close(), even with writers open and appends under way', async () => {
    const source = `import { connectLedgers } from 'varve/ledger';
      const ledgers = await connectLedgers({ metadata: 'zk://here', timeoutMs: 600_000 });
      const [idle, busy] = [await ledgers.create(), await ledgers.create({ timeoutMs: 600_000 })];
      await idle.append(Buffer.alloc(1));
      const outcome = busy.append(Buffer.alloc(1)).catch((error) => error.outcome);
      await ledgers.close();
      await ledgers.close();
      console.log(await outcome);`;
    expect(await run('abrupt.js', source)).toEqual({ code: 0, stdout: 'unknown\n', stderr: '' });
  });

  test('exits by itself after close(), which fails a follower that has not been aborted', async () => {
    const source = `import { connectLedgers, LedgerError } from 'varve/ledger';
      const ledgers = await connectLedgers({ metadata: 'zk://here', zone: 'here' });
      const reader = await ledgers.open((await ledgers.create()).ledgerId);
      const follower = reader.follow().next().catch((error) => error instanceof LedgerError);
      console.log((await reader.follow(0, { signal: AbortSignal.timeout(100) }).next()).done);
      await ledgers.close();
      console.log(await follower);`;
    expect(await run('follower.js', source)).toEqual({ code: 0, stdout: 'true\ntrue\n', stderr: '' });
  });
});

test("the manual's table has every error code with its outcome, and no other", () => {
  const documented = [...MANUAL.matchAll(/^\| `([A-Z_]+)` \| `([a-z-]+)` \|/gm)].map(([, code, outcome]) => [
    code,
    outcome,
  ]);
  const real = LEDGER_ERROR_CODES.map((code) => [code, new InternalLedgerError(code, '').outcome]);
  expect(documented.sort()).toEqual(real.sort());
});
