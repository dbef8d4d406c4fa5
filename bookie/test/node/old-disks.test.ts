import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import type { KeyValueChange } from '@varve/runtime';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { entryOf } from './fixtures.ts';
import { outcomeOf, type Rig, story } from './rig.ts';

const table = z.record(z.string(), z.string());
/** Files are gzipped and in base 64; index keys and values are in hex. */
const imageSchema = z.object({ files: table, index: table, metadata: table });

async function install(rig: Rig, imageName: string): Promise<void> {
  const image = imageSchema.parse(JSON.parse(readFileSync(new URL(imageName, import.meta.url), 'utf8')));
  await rig.tamper((disk) =>
    Promise.all(['/data/entries', '/journal'].map((path) => disk.makeDirectory(path))),
  );
  for (const [path, contents] of Object.entries(image.files)) {
    await rig.overwrite(path, 0, gunzipSync(Buffer.from(contents, 'base64')));
  }
  const rows = Object.entries(image.index).map(
    ([key, value]): KeyValueChange => ({
      kind: 'put',
      key: Buffer.from(key, 'hex'),
      value: Buffer.from(value, 'hex'),
    }),
  );
  await rig.tamperWithIndex((store) => store.commit(rows));
  for (const [path, value] of Object.entries(image.metadata)) {
    await rig.records.store.commit([{ kind: 'create', path, value: Buffer.from(value) }]);
  }
}

// The image is of a killed bookie, and holds every kind of record. It must never be regenerated: a new
// format gets a new image beside it.
test(
  'disks written in format 1 stay readable',
  story(async (rig) => {
    await install(rig, 'format-1-disks.json');
    await rig.start({ whenWiped: 'refuse' });
    const entries = [0, 1, 2, 4, 5, 6].map((id) => entryOf(2, id));
    expect(await rig.read(2, 0, { lastEntryId: 9 })).toEqual({ kind: 'found', entries });
    expect(await rig.lastConfirmed(2)).toBe(6);
    const verdicts = await Promise.all([1, 2, 4].map((ledgerId) => rig.verdicts(ledgerId, [3])));
    expect(verdicts.flat()).toEqual(['doubtful', 'absent', 'COLLECTED']);
    const adds = await Promise.all([3, 5].map((ledgerId) => outcomeOf(rig.add(ledgerId, 1))));
    expect(adds).toEqual(['FENCED', 'FENCED']);

    await rig.deleteLedger(2);
    await rig.settle();
    expect(rig.entryLogs().map(({ path }) => path)).not.toContain('/data/entries/0000000001.log');
    expect(await rig.verdicts(3, [0])).toEqual(['found']);
  }),
);
