import { change } from '@varve/metadata';
import { describe, expect, test } from 'vitest';
import { BookieError, type CreateOptions, ENTRY_HEADER_BYTES, ledgerPath } from '../../src/index.ts';
import { appendAll, quorumsOf, story, textsOf } from './stage.ts';

const TEXTS = Array.from({ length: 23 }, (_, entryId) => String(entryId).padStart(2, '0'));
const ENTRY_BYTES = ENTRY_HEADER_BYTES + 2;

describe.each(['1/1/1', '3/1/1', '3/2/1', '3/2/2', '3/3/3', '4/3/2', '5/3/2'])(
  'striping at %s',
  (quorums) => {
    const { ensemble: size, write } = quorumsOf(quorums);

    test('entry i is on Qw neighbours, from i mod E', () =>
      story(async (stage) => {
        const { writer, ledgerId, ensemble } = await stage.create(quorums);
        await appendAll(writer, TEXTS);
        await stage.wait();
        for (const [position, bookie] of ensemble.entries()) {
          const due = [...TEXTS.keys()].filter(
            (entryId) => (position + size - (entryId % size)) % size < write,
          );
          expect(await stage.heldBy(bookie, ledgerId, TEXTS.length)).toEqual(due);
        }
      }));

    test('recovery finds every entry, and Qw − 1 bookies may then be lost', () =>
      story(async (stage) => {
        const { writer, ledgerId, ensemble } = await stage.create(quorums);
        await appendAll(writer, TEXTS);
        writer.abandon();
        await stage.wait();
        const reader = await stage.client.recover(ledgerId);
        expect(reader.end).toEqual({ lastEntryId: 22, bytes: 46 });
        for (const bookie of ensemble.slice(0, write - 1)) bookie.refuse();
        expect(await textsOf(reader)).toEqual(TEXTS);
      }));

    test('a read gives consecutive entries, within its range and its bytes, and at least one', () =>
      story(async (stage) => {
        const { writer } = await stage.create(quorums);
        await appendAll(writer, TEXTS);
        for (const fitting of [0, 1, 4, 100]) {
          const entries = await writer.reader.read(3, { lastEntryId: 12, maxBytes: fitting * ENTRY_BYTES });
          expect(entries.length).toBeGreaterThan(0);
          expect(entries.length).toBeLessThanOrEqual(Math.max(1, Math.min(fitting, 10)));
          expect(entries.map(({ payload }) => String(payload))).toEqual(TEXTS.slice(3, 3 + entries.length));
        }
      }));
  },
);

describe('deleting', () => {
  test('along with other changes outlasts a change to the record between its reading and the commit', () =>
    story(async (stage) => {
      const { writer, ledgerId } = await stage.create('3/3/2');
      const { client } = stage;
      const deletion = client.deletion.bind(client);
      client.deletion = async (ledgerIds) => {
        const changes = await deletion(ledgerIds);
        await writer.close();
        return changes;
      };
      await client.deleteAlongWith([], [ledgerId]);
      await expect(client.open(ledgerId)).rejects.toMatchObject({ code: 'NO_SUCH_LEDGER' });
    }));

  test('removes the ledger from metadata and from its bookies, and can be repeated', () =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create();
      await appendAll(writer, TEXTS);
      await Promise.all([stage.client.delete(ledgerId), stage.client.delete(ledgerId)]);
      await stage.client.delete(ledgerId);
      await stage.wait(1000);
      for (const call of ['open', 'recover', 'repair'] as const) {
        await expect(stage.client[call](ledgerId)).rejects.toMatchObject({ code: 'NO_SUCH_LEDGER' });
      }
      for (const bookie of ensemble) {
        await expect(stage.heldBy(bookie, ledgerId, 0)).rejects.toMatchObject({ code: 'COLLECTED' });
      }
      await expect(appendAll(writer, ['late'])).rejects.toMatchObject({ code: 'LEDGER_FENCED' });
    }));
});

describe('repair', () => {
  test('fills in what a bookie missed, once', () =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create();
      c.refuse(['add']);
      await appendAll(writer, TEXTS);
      await writer.close();
      expect([await stage.client.repair(ledgerId), await stage.client.repair(ledgerId)]).toEqual([23, 0]);
      a.refuse();
      b.refuse();
      expect(await textsOf(await stage.client.open(ledgerId))).toEqual(TEXTS);
    }));

  test('replaces a damaged copy', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create('3/3/3');
      await appendAll(writer, ['x']);
      await writer.close();
      a.alterRead = () => {
        throw new BookieError('DAMAGED', 'it fails its checksum');
      };
      expect([await stage.client.repair(ledgerId), a.asked('write back')]).toEqual([1, [0]]);
    }));

  test('does not claim success while a bookie is away', () =>
    story(async (stage) => {
      const { writer, ledgerId, c } = await stage.create();
      await appendAll(writer, ['x']);
      await writer.close();
      c.refuse();
      await expect(stage.client.repair(ledgerId)).rejects.toMatchObject({ code: 'BOOKIES_UNAVAILABLE' });
    }));

  test('leaves an open ledger alone', () =>
    story(async (stage) => {
      const { ledgerId } = await stage.create();
      await expect(stage.client.repair(ledgerId)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    }));
});

describe('creating', () => {
  test('needs as many bookies as the ensemble', () =>
    story(async (stage) => {
      await stage.startBookies(2);
      await expect(stage.client.create()).rejects.toMatchObject({ code: 'NOT_ENOUGH_BOOKIES' });
    }));

  test('leaves no ledger if what goes along with it fails', () =>
    story(async (stage) => {
      await stage.startBookies(3);
      const creation = stage.client.create({ alongWith: () => [change.check('/missing', 0)] });
      await expect(creation).rejects.toMatchObject({ code: 'METADATA_CONFLICT' });
      expect(await stage.records.store.get(ledgerPath(1))).toBeUndefined();
    }));
});

describe('bad arguments', () => {
  const invalid = { code: 'INVALID_ARGUMENT', outcome: 'not-written' };

  test.each<CreateOptions>([
    ...['2/3/2', '3/2/3', '3/3/0', '31/3/2', '3/2.5/2'].map((text) => ({ quorums: quorumsOf(text) })),
    { timeoutMs: 0 },
    { timeoutMs: Number.NaN },
    { label: 'x'.repeat(2049) },
  ])('to create, case %#', (options) =>
    story(({ client }) => expect(client.create(options)).rejects.toMatchObject(invalid)),
  );

  test.each([-1, 0.5, Number.NaN, 2 ** 53])('%d as an id or a size', (bad) =>
    story(async (stage) => {
      const { reader } = (await stage.create('1/1/1')).writer;
      for (const call of ['open', 'recover', 'repair', 'delete'] as const) {
        await expect(stage.client[call](bad)).rejects.toMatchObject(invalid);
      }
      await expect(reader.read(bad)).rejects.toMatchObject(invalid);
      await expect(reader.read(0, { maxBytes: bad })).rejects.toMatchObject(invalid);
      await expect(reader.entries(bad).next()).rejects.toMatchObject(invalid);
    }),
  );

  test('the greatest safe integer is a good end for a range', () =>
    story(async (stage) => {
      const { writer } = await stage.create('1/1/1');
      await appendAll(writer, ['x']);
      expect(await writer.reader.read(0, { lastEntryId: Number.MAX_SAFE_INTEGER })).toHaveLength(1);
    }));
});
