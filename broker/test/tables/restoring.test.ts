import { expect, test } from 'vitest';
import { restoreFromBucket, withStore } from '../recovery/bucket.ts';
import { range } from '../recovery/rig.ts';
import { SNAPSHOT_MS, T, withTable } from './rig.ts';

const schemaWith = (...names) => {
  const fields = names.map((name) => ({ name, type: ['null', 'int'], default: null }));
  return {
    definition: { format: 'avro', text: JSON.stringify({ type: 'record', name: 'T', fields }) },
    properties: [],
  };
};
const columnsOf = async (table) =>
  (await table.metadata()).schemas
    .at(-1)
    .fields.slice(8)
    .map(({ id, name }) => `${id} ${name}`);

test.each([
  ['an old backup', (rig, backup) => rig.wipeAndRestore(backup, withStore(rig))],
  ['the bucket alone', restoreFromBucket],
])('a restore from %s gives the same rows under the same column ids', (_, restore) =>
  withTable({ 'table.delta.enable': true }, async (rig, table) => {
    await rig.broker.schemas.upload(T, schemaWith('a'));
    await rig.write('t', 20);
    await table.reaches(20);
    const backup = await rig.backUp();
    // Only the files know that this one came between the others.
    await rig.broker.schemas.upload(T, schemaWith('a', 'gone'));
    await rig.write('t', 100);
    await table.reaches(120);
    await rig.broker.schemas.delete(T);
    await rig.broker.schemas.upload(T, schemaWith('a', 'b'));
    await rig.write('t', 100);
    await table.reaches(220);
    await rig.pass(SNAPSHOT_MS);
    const lastVersion = table.keys(/_delta_log/).at(-1);

    await restore(rig, backup);
    await table.reaches(220);
    expect(await columnsOf(table)).toEqual(['12 a', '13 gone', '14 b']);
    expect(await rig.read('t')).toEqual(range(0, 220));
    await rig.write('t', 1);
    await table.reaches(221);
    await rig.until(() => table.keys(/_delta_log.*checkpoint/).at(-1) > lastVersion, "Delta's log to go on");
  }),
);
