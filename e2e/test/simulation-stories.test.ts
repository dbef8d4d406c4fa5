import { expect, test } from 'vitest';
import { runScenario, type Scenario } from '../src/simulation/run-seed.ts';

const RESTARTS = 15;

// The window is a few disk operations of those starts that enlarge the ring, which chance seldom finds.
const cutPowerOnceNewJournalFilesAreInUse: Scenario = async ({ quorums }, cluster) => {
  const { ledgers } = await cluster.connect('client');
  const writer = await ledgers.create({ quorums });
  await writer.append(Buffer.from('kept'));

  let cuts = 0;
  for (const host of cluster.hosts) {
    let ringHasGrown = false;
    host.diskWatchers.add(async ({ kind, path }, outcome) => {
      ringHasGrown ||= kind === 'create' && path.endsWith('.journal');
      if (!ringHasGrown || kind !== 'commit') return;
      ringHasGrown = false;
      await outcome;
      host.machine.powerOff();
      cuts++;
    });
  }
  for (let round = 0; round < RESTARTS; round++) {
    for (const host of cluster.hosts) host.process.kill();
    await cluster.allServing();
  }
  expect(cuts).toBeGreaterThan(0);

  const recoverer = await cluster.connect('recoverer');
  expect((await recoverer.ledgers.recover(writer.ledgerId)).end).toEqual({ lastEntryId: 0, bytes: 4 });
};

test.each([1, 2, 3])(
  'D2: journal files exist for good before a checkpoint names them (seed %i)',
  async (seed) => {
    await runScenario(cutPowerOnceNewJournalFilesAreInUse, seed);
  },
);
