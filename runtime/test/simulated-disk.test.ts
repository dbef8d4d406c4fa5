import { describe, expect, it } from 'vitest';
import { type Disk, type File, type OpenOptions, sleep } from '../src/index.ts';
import { type SimulatedMachine, Simulation } from '../src/simulated/index.ts';
import { outcomesOf } from './support/worlds.ts';

const SECTOR_BYTES = 512;

/** Two sectors, each full of one letter. */
const sectors = (letter: string): Buffer => Buffer.alloc(2 * SECTOR_BYTES, letter);

/** One letter for each sector of the file, with `_` for zeros. */
function sectorLetters(machine: SimulatedMachine, path: string): string {
  const text = machine.disk.contents(path).toString('latin1').replaceAll('\0', '_');
  return text.replace(/(.)\1{511}/g, '$1');
}

async function createDurably(
  disk: Disk,
  path: string,
  contents: Buffer,
  options?: OpenOptions,
): Promise<File> {
  const file = await disk.open(path, { create: true, ...options });
  await file.write(contents, 0);
  await file.sync();
  await disk.syncDirectory('/');
  return file;
}

/** Runs a process on a fresh machine, with a durable `/file` that holds `aa`. */
async function boot(simulation: Simulation, options?: OpenOptions) {
  const machine = simulation.machine('host');
  const process = machine.start();
  const file = await createDurably(process.disk, '/file', sectors('a'), options);
  return { machine, process, file };
}

const aMoment = (simulation: Simulation): Promise<void> =>
  sleep(simulation.clock, simulation.random.fraction());
const pathsOn = (machine: SimulatedMachine): string =>
  machine.disk
    .files()
    .map(({ path }) => path)
    .join(' ');

describe('a power cut', () => {
  it('keeps, loses or tears an unsynced write', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, file } = await boot(simulation);
      await file.write(sectors('b'), 0);
      machine.powerOff();
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['aa', 'ab', 'ba', 'bb']);
  });

  it('gives the size of a growing file a fate of its own', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, file } = await boot(simulation);
      await file.write(sectors('b'), 2 * SECTOR_BYTES);
      machine.powerOff();
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['aa', 'aa_', 'aa__', 'aa_b', 'aab', 'aab_', 'aabb']);
  });

  it('keeps a write-through write that resolved, even over an older unsynced one', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, process, file } = await boot(simulation, { writeThrough: true });
      await (await process.disk.open('/file')).write(sectors('b'), 0);
      await file.write(sectors('c'), 0);
      machine.powerOff();
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['cc']);
  });

  it('may tear a write-through write in flight', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, file } = await boot(simulation, { writeThrough: true });
      void file.write(sectors('b'), 0);
      await aMoment(simulation);
      machine.powerOff();
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['aa', 'ab', 'ba', 'bb']);
  });

  it('may lose a write that had not resolved when the sync began', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, file } = await boot(simulation);
      await Promise.all([file.write(sectors('b'), 0), file.sync()]);
      machine.powerOff();
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toContain('aa');
  });

  it.each([
    ['create', (disk: Disk) => disk.open('/new', { create: true }), '/file /new'],
    ['rename', (disk: Disk) => disk.rename('/file', '/new'), '/new'],
    ['remove', (disk: Disk) => disk.remove('/file'), ''],
  ])('may undo a %s until its directory is synced', async (_name, change, changed) => {
    const pathsAfterCut = (synced: boolean) =>
      outcomesOf(async (simulation) => {
        const { machine, process } = await boot(simulation);
        await change(process.disk);
        if (synced) await process.disk.syncDirectory('/');
        machine.powerOff();
        return pathsOn(machine);
      });
    expect(await pathsAfterCut(false)).toEqual(['/file', changed].sort());
    expect(await pathsAfterCut(true)).toEqual([changed]);
  });

  it('leaves a file that was renamed twice with exactly one name', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, process } = await boot(simulation);
      await process.disk.rename('/file', '/second');
      await process.disk.rename('/second', '/third');
      machine.powerOff();
      return pathsOn(machine);
    });
    expect(outcomes).toEqual(['/file', '/second', '/third']);
  });

  it('applies all or none of a commit in flight', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, process } = await boot(simulation);
      const put = (key: string) => ({ kind: 'put', key: Buffer.from(key), value: Buffer.alloc(1) }) as const;
      const store = await process.disk.openKeyValueStore('/store');
      await store.commit([put('a')]);
      void store.commit([put('b'), put('c')]);
      await aMoment(simulation);
      machine.powerOff();
      const reopened = await machine.start().disk.openKeyValueStore('/store');
      const rows = await reopened.range({ from: Buffer.from('a'), to: Buffer.from('z'), limit: 10 });
      return rows.map(({ key }) => key).join('');
    });
    expect(outcomes).toEqual(['a', 'abc']);
  });
});

describe('a kill', () => {
  it('spares the page cache, and lands a write in flight wholly or not at all', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, process, file } = await boot(simulation);
      await file.write(sectors('b'), 0);
      void file.write(sectors('c'), 0);
      process.kill();
      void file.write(sectors('d'), 0);
      await sleep(simulation.clock, 100);
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['bb', 'cc']);
  });
});

describe('operations in flight', () => {
  it('overtake each other', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, file } = await boot(simulation);
      await Promise.all([file.write(sectors('b'), 0), file.write(sectors('c'), 0)]);
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['bb', 'cc']);
  });

  it('expose a buffer that is reused too early', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { machine, file } = await boot(simulation);
      const source = sectors('b');
      const written = file.write(source, 0);
      source.fill('x');
      await written;
      return sectorLetters(machine, '/file');
    });
    expect(outcomes).toEqual(['bb', 'xx']);
  });
});

describe('disk faults', () => {
  const test = (name: string, scenario: (booted: Awaited<ReturnType<typeof boot>>) => Promise<void>) =>
    it(name, () => {
      const simulation = new Simulation(1);
      return simulation.run(async () => scenario(await boot(simulation)));
    });

  test('a failed sync drops the dirty data, and its retry succeeds', async ({ machine, file }) => {
    await file.write(sectors('b'), 0);
    machine.disk.failNextSync();
    await expect(file.sync()).rejects.toMatchObject({ code: 'EIO' });
    await file.sync();
    expect(sectorLetters(machine, '/file')).toBe('aa');
  });

  test('a sync fault waits for its path', async ({ machine, process, file }) => {
    machine.disk.failNextSync('journal');
    machine.disk.failNextSync(/index$/);
    await file.sync();
    const journal = await process.disk.open('/journal', { create: true, writeThrough: true });
    await expect(journal.write(sectors('b'), 0)).rejects.toMatchObject({ code: 'EIO' });
    const store = await process.disk.openKeyValueStore('/index');
    const key = Buffer.from('key');
    await expect(store.commit([{ kind: 'put', key, value: key }])).rejects.toMatchObject({ code: 'EIO' });
    expect(await store.get(key)).toBeUndefined();
  });

  test('a flipped bit outlasts a power cut', async ({ machine }) => {
    machine.disk.flipBit('/file', 1);
    machine.powerOff();
    expect(machine.disk.contents('/file').toString('latin1', 0, 3)).toBe('a`a');
  });

  test('a wipe empties one directory for good', async ({ machine, process }) => {
    await process.disk.makeDirectory('/fi');
    await createDurably(process.disk, '/fi/doomed', sectors('b'));
    const store = await process.disk.openKeyValueStore('/fi/store');
    await store.commit([{ kind: 'put', key: Buffer.from('k'), value: Buffer.from('v') }]);
    expect(machine.disk.usedBytes()).toBe(4 * SECTOR_BYTES + 2);
    machine.disk.wipe('/fi');
    machine.powerOff();
    expect(await machine.start().disk.list('/fi')).toEqual([]);
    expect(machine.disk.usedBytes()).toBe(2 * SECTOR_BYTES);
  });

  test('a full disk takes overwrites, and no growth', async ({ machine, file }) => {
    machine.disk.capacityBytes = machine.disk.usedBytes();
    expect(machine.disk.space('/').freeBytes).toBe(0);
    await file.write(sectors('b'), 0);
    await expect(file.write(sectors('c'), 1)).rejects.toMatchObject({ code: 'ENOSPC' });
  });

  test('direct I/O can be taken away', async ({ machine, process }) => {
    expect((await process.disk.open('/file', { direct: true })).direct).toBe(true);
    machine.disk.supportsDirectIo = false;
    expect((await process.disk.open('/file', { direct: true })).direct).toBe(false);
  });
});
