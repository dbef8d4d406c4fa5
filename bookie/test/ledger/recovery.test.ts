import { change } from '@varve/metadata';
import { describe, expect, test } from 'vitest';
import {
  type BookieErrorCode,
  encodeEntry,
  ledgerPath,
  ledgerRecord,
  loadLedger,
  type ReadReply,
} from '../../src/index.ts';
import { appendAll, story, textsOf, watch } from './stage.ts';

const X = Buffer.from('x');
const FENCED = 'LEDGER_FENCED, unknown';
const UNAVAILABLE = 'BOOKIES_UNAVAILABLE, unknown';

function inDoubt(reply: ReadReply): ReadReply {
  return reply.kind === 'absent' ? { kind: 'doubtful' } : reply;
}

test('L1: a bookie that missed the fence cannot say "absent" and then take the entry', () =>
  story(async (stage) => {
    const { writer, ledgerId, a, b, c } = await stage.create();
    b.hold(['add']);
    const deliverToC = c.hold(['add']);
    const append = watch(writer.append(X));
    await stage.wait();

    c.refuse(['fence']);
    a.hold(['read']);
    expect(await stage.recover(ledgerId)).toEqual([]);
    deliverToC();
    await stage.wait();
    expect(append.state).toBe(FENCED);
  }));

describe('L2: recovery reads wait until no ack quorum is unfenced', () => {
  test.each([
    { quorums: '3/3/2', tooFew: [0], oneMore: 1 },
    { quorums: '3/3/1', tooFew: [0, 1], oneMore: 2 },
    { quorums: '4/2/2', tooFew: [0, 1], oneMore: 2 },
    { quorums: '5/3/2', tooFew: [0, 1, 2], oneMore: 3 },
  ])('$quorums', ({ quorums, tooFew, oneMore }) =>
    story(async (stage) => {
      const { ledgerId, ensemble } = await stage.create(quorums);
      const deliver = ensemble.map((bookie) => bookie.hold(['fence']));
      const recovery = watch(stage.recover(ledgerId));
      for (const position of tooFew) deliver[position]?.();
      await stage.wait(1000);
      expect(ensemble.flatMap((bookie) => bookie.asked('read'))).toEqual([]);

      deliver[oneMore]?.();
      await stage.wait(1000);
      expect(recovery.state).toEqual([]);
    }),
  );
});

describe('L3: an entry is absent once Qw − Qa + 1 bookies say so', () => {
  test('one "absent" of three does not drop a confirmed entry', () =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create();
      c.refuse(['add']);
      await writer.append(X);
      writer.abandon();
      a.hold(['read']);
      const deliverToB = b.hold(['read']);
      const recovery = watch(stage.client.recover(ledgerId).then(({ end }) => end));
      await stage.wait(1000);
      expect(recovery.state).toBe('waiting');

      deliverToB();
      await stage.wait(1000);
      expect(recovery.state).toEqual({ lastEntryId: 0, bytes: 1 });
    }));

  test('recovery does not wait for the third', () =>
    story(async (stage) => {
      const { ledgerId, c } = await stage.create();
      c.hold();
      expect(await stage.recover(ledgerId)).toEqual([]);
    }));
});

describe('L4: an error is not "absent"', () => {
  test.each<BookieErrorCode>(['UNAVAILABLE', 'DAMAGED', 'WRONG_INCARNATION', 'COLLECTED'])('%s', (code) =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create();
      c.refuse(['add']);
      await writer.append(X);
      writer.abandon();
      const mend = a.refuse(['read'], code);
      b.refuse(['read'], code);
      await expect(stage.client.recover(ledgerId)).rejects.toMatchObject({ code: 'BOOKIES_UNAVAILABLE' });

      mend();
      expect(await stage.recover(ledgerId)).toEqual(['x']);
    }),
  );
});

describe('L5', () => {
  test('an entry found on one bookie is on an ack quorum before the ledger closes', () =>
    story(async (stage) => {
      const { writer, ledgerId, b, c } = await stage.create();
      b.refuse(['add']);
      c.refuse();
      watch(writer.append(X));
      await stage.wait();
      const deliver = b.hold(['write back']);
      const recovery = watch(stage.recover(ledgerId));
      await stage.wait(1000);
      expect((await loadLedger(stage.records, ledgerId)).value.state).toBe('recovering');

      deliver();
      await stage.wait();
      expect(await stage.heldBy(b, ledgerId, 0)).toEqual([0]);
      expect(recovery.state).toEqual(['x']);
    }));

  test('write-backs that overload a bookie when sent together still get through', () =>
    story(async (stage) => {
      stage.tuning = { ...stage.tuning, maxWaitingBytes: 100 };
      const { writer, ledgerId } = await stage.create('2/2/2');
      const texts = [...'0123456789'];
      for (const bookie of stage.bookies) bookie.refuse(['publish mark']);
      await appendAll(writer, texts);
      expect(await stage.recover(ledgerId)).toEqual(texts);
    }));

  test('recovery starts at the last fragment, though its bookies have heard no mark', () =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create('2/2/2');
      await appendAll(writer, ['0', '1', '2']);
      writer.abandon();
      await stage.startBookies(4);
      const successors = stage.bookies.slice(2).map(({ name }) => ({ name, incarnation: 1 }));
      const { value: ledger, version } = await loadLedger(stage.records, ledgerId);
      ledger.fragments.push({ firstEntryId: 3, ensemble: successors });
      await stage.records.commit([change.put(ledgerRecord, ledgerPath(ledgerId), ledger, version)]);

      // The first fragment may well have ended because this one failed.
      ensemble[0]?.refuse();
      expect(await stage.recover(ledgerId)).toEqual(['0', '1', '2']);
      expect(stage.bookies.flatMap((bookie) => bookie.asked('write back'))).toEqual([]);
    }));
});

describe('L6', () => {
  test('a fence on a ledger that the bookies never heard of outlasts a power cut', () =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create('3/3/1');
      await stage.recover(ledgerId);
      for (const bookie of ensemble) await stage.cutPower(bookie);
      await expect(writer.append(X)).rejects.toMatchObject({ code: 'LEDGER_FENCED' });
    }));

  test('a writer that sleeps through deletion and collection cannot bring its ledger back', () =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create();
      await writer.append(X);
      await stage.recover(ledgerId);
      await stage.client.delete(ledgerId);
      await stage.wait(10_000);
      for (const bookie of ensemble) await stage.cutPower(bookie);
      await expect(writer.append(X)).rejects.toMatchObject({ code: 'LEDGER_FENCED' });
    }));
});

describe('D5: a doubtful answer', () => {
  test('does not count as "absent" while some bookie may have the entry', () =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create();
      c.refuse(['add']);
      await writer.append(X);
      writer.abandon();
      b.alterRead = () => ({ kind: 'doubtful' });
      const mend = a.refuse(['read']);
      await expect(stage.client.recover(ledgerId)).rejects.toMatchObject({ code: 'BOOKIES_UNAVAILABLE' });

      mend();
      expect(await stage.recover(ledgerId)).toEqual(['x']);
    }));

  test('counts when no bookie has a copy, so that a power cut everywhere leaves no ledger stuck', () =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create();
      await writer.append(X);
      for (const bookie of ensemble) bookie.alterRead = inDoubt;
      expect(await stage.recover(ledgerId)).toEqual(['x']);
    }));

  test('a writer goes on without one suspect bookie, and stops at the second', () =>
    story(async (stage) => {
      const { writer, a, b } = await stage.create();
      a.refuse(['add'], 'SUSPECT');
      await writer.append(X);
      await writer.append(X);
      expect(a.asked('add')).toEqual([0]);

      b.refuse(['add'], 'SUSPECT');
      const append = watch(writer.append(X));
      await stage.wait();
      expect(append.state).toBe(UNAVAILABLE);
    }));
});

describe('D3: what a bookie returns is checked', () => {
  const flipped = (entry: Buffer): Buffer => Buffer.concat([entry.subarray(0, -1), Buffer.from('y')]);
  const forged = (ledgerId: number, entryId: number): Buffer =>
    encodeEntry({ ledgerId, entryId, lastConfirmed: -1, ledgerBytes: 1, essential: false }, 1, (payload) =>
      payload.write('y'),
    );

  test.each<[string, (entry: Buffer, ledgerId: number) => Buffer]>([
    ['changed bytes', flipped],
    ["another ledger's entry", (_, ledgerId) => forged(ledgerId + 1, 0)],
    ['another entry of the ledger', (_, ledgerId) => forged(ledgerId, 1)],
  ])('%s: the reader goes to the next replica, or fails', (_, spoil) =>
    story(async (stage) => {
      const { writer, ledgerId, a, b } = await stage.create('2/2/2');
      await writer.append(X);
      await writer.close();
      const spoiled = (reply: ReadReply): ReadReply =>
        reply.kind === 'found' ? { ...reply, entries: reply.entries.map((e) => spoil(e, ledgerId)) } : reply;
      a.alterRead = spoiled;
      expect(await textsOf(await stage.client.open(ledgerId))).toEqual(['x']);

      b.alterRead = spoiled;
      await expect(writer.reader.read(0)).rejects.toMatchObject({ code: 'BOOKIES_UNAVAILABLE' });
    }),
  );
});

describe('C1: rivals', () => {
  test('the one that closes second adopts the end of the first, though it found more', () =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create();
      b.refuse(['add']);
      c.refuse(['add']);
      watch(writer.append(X));
      await stage.wait();

      const mendC = c.refuse(['read']);
      const deliver = [b.hold(['write back']), c.hold(['write back'])];
      const slow = stage.client.recover(ledgerId);
      await stage.wait(200);
      expect(b.asked('write back')).toEqual([0]);
      mendC();
      a.refuse(['read']);
      const quick = await stage.client.recover(ledgerId);
      for (const release of deliver) release();
      expect([quick.end, (await slow).end]).toEqual(Array(2).fill({ lastEntryId: -1, bytes: 0 }));
    }));

  test.each([1, 2, 3, 4, 5])('many at once agree, with metadata replies lost (seed %i)', (seed) =>
    story(async (stage) => {
      const { writer, ledgerId } = await stage.create('5/3/2');
      const texts = ['0', '1', '2', '3', '4', '5', '6'];
      await appendAll(writer, texts);
      stage.metadata.faults = { lostReplyRate: 0.4, staleReadRate: 0.5 };
      const views = await Promise.all([1, 2, 3].map(() => stage.recover(ledgerId)));
      expect(views).toEqual([texts, texts, texts]);
    }, seed),
  );
});
