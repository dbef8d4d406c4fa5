import { KiB, MiB, type Random, shuffled } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { expect } from 'vitest';
import { headerOf } from '../../src/ledger-entry.ts';
import { entryOf, idsBelow } from './fixtures.ts';
import { codeOf, outcomeOf, Rig } from './rig.ts';

const ROUNDS = 5;
const STEPS_PER_ROUND = 60;
const PAYLOAD_SIZES = [0, 1, 40, 40, 100, 100, 100, 300, 700, 3934, 5000, 20_000];

const CAP_BYTES = 16 * MiB;

/** What limits the bookie's space. Another program fills a `shared` disk now and then. */
type Space = 'ample' | 'small' | 'shared' | 'capped';
const SPACES: readonly Space[] = ['ample', 'small', 'shared', 'ample', 'shared', 'small', 'ample', 'capped'];

/** What the bookie has promised about one ledger. */
interface LedgerModel {
  readonly id: number;
  /** For each entry, how many of its adds may have been stored. */
  readonly sent: Map<number, number>;
  readonly acknowledged: Set<number>;
  nextEntryId: number;
  lastConfirmed: number;
  fenceAsked: boolean;
  fenceAnswered: boolean;
  deleted: boolean;
  /** It existed during a power cut, the only fault here that may tear the journal. */
  mayBeDoubted: boolean;
}

function isEssential(ledger: LedgerModel): boolean {
  return ledger.id % 3 === 0;
}

/** Random requests, deletions and crashes against one bookie, with every answer checked against its promises. */
class CrashRun {
  private readonly ledgers: LedgerModel[] = [];
  private readonly random: Random;
  private inFlight: Promise<void>[] = [];
  private hogged = false;

  constructor(
    private readonly rig: Rig,
    private readonly space: Space,
  ) {
    this.random = rig.simulation.random;
    if (space === 'capped') rig.limits = { maxDiskBytes: CAP_BYTES };
    else if (space !== 'ample') rig.disk.capacityBytes = this.pick([768, 1024, 2048]) * KiB;
  }

  async run(): Promise<void> {
    for (let round = 0; round < ROUNDS; round++) {
      await this.startThroughCrashes();
      await this.createLedger();
      await this.createLedger();
      await this.checkEveryPromise();
      for (let step = 0; step < STEPS_PER_ROUND; step++) await this.step();
      await this.end();
    }
    await this.start();
    await this.checkEveryPromise();
    for (const ledger of this.ledgers) await this.delete(ledger);
    await this.rig.sleep(12_000);
    expect(this.rig.entryLogs()).toEqual([]);
    await this.rig.add(await this.rig.newLedger(), 0);
    expect(this.rig.bookie.space.full).toBe(false);
  }

  /** Scaled so that most runs fill a limited disk. */
  private payloadBytesOf(ledgerId: number, entryId: number): number {
    const bytes = PAYLOAD_SIZES[(ledgerId * 5 + entryId * 7) % PAYLOAD_SIZES.length] ?? 0;
    if (this.space === 'ample') return bytes;
    return this.space === 'capped' ? bytes * 80 : Math.min(bytes * 12, 24_000);
  }

  /** D8: however full the disk, a start succeeds or waits, and never halts. */
  private async start(): Promise<void> {
    const starting = this.rig.start();
    if (this.hogged) {
      await Promise.race([starting, this.rig.sleep(3000)]);
      await this.rig.sleep(this.random.fraction() * 200);
      expect(this.rig.process.haltCause).toBeUndefined();
      this.rig.removeHog();
      this.hogged = false;
    }
    await starting;
  }

  private hog(): void {
    this.rig.hog();
    this.hogged = true;
  }

  private cameOfHalt(outcome: unknown): boolean {
    return outcome === 'UNAVAILABLE' && this.rig.process.haltCause !== undefined;
  }

  private checkSpace(): void {
    const { haltCause } = this.rig.process;
    if (haltCause) expect([haltCause, this.hogged]).toMatchObject([{ code: 'ENOSPC' }, true]);
    if (this.space === 'capped')
      expect(this.rig.disk.space('/data').usedBytes).toBeLessThanOrEqual(CAP_BYTES);
  }

  private pick<T>(items: readonly T[]): T {
    const [item] = shuffled(this.random, items);
    if (item === undefined) throw new Error('there is nothing to pick from');
    return item;
  }

  private async startThroughCrashes(): Promise<void> {
    this.rig.tuning = {
      maxWaitingBytes: 64 * MiB,
      journalFileBytes: this.pick([4096, 16_384, 65_536]),
      journalFileCount: this.pick([2, 3, 5]),
      writeCacheBytes: this.pick([1, 8192, 100_000]),
      readCacheBytes: this.pick([0, 4096, 100_000]),
      readAheadBytes: this.pick([300, 8192]),
      entryLogBytes: this.pick([4096, 20_000, 200_000]),
      indexPageEntries: this.pick([1, 4, 64]),
      checkpointIntervalMs: this.pick([1, 20, 1000]),
      compactionThreshold: this.pick([0, 0.5, 1]),
    };
    while (this.random.below(4) === 0) {
      void this.rig.start();
      await this.rig.sleep(this.random.fraction() * 50);
      this.crash();
    }
    await this.start();
  }

  private async end(): Promise<void> {
    this.checkSpace();
    const ending = this.random.below(8);
    if (ending === 0 && !this.hogged) {
      await this.rig.stop();
      await Promise.all(this.inFlight);
    } else {
      this.crash();
    }
    this.inFlight = [];
  }

  private crash(): void {
    if (this.random.below(2) === 0) {
      this.rig.process.kill();
      return;
    }
    this.rig.machine.powerOff();
    for (const ledger of this.ledgers) ledger.mayBeDoubted = true;
  }

  private async createLedger(): Promise<void> {
    this.ledgers.push({
      id: await this.rig.newLedger(),
      sent: new Map(),
      acknowledged: new Set(),
      nextEntryId: 0,
      lastConfirmed: -1,
      fenceAsked: false,
      fenceAnswered: false,
      deleted: false,
      mayBeDoubted: false,
    });
  }

  private async step(): Promise<void> {
    this.checkSpace();
    if (this.space === 'shared' && this.random.below(80) === 0) this.hog();
    const ledger = this.pick(this.ledgers.slice(-5));
    const someEntryId = this.random.below(ledger.nextEntryId + 1);
    const roll = this.random.below(100);
    if (roll < 45) this.inFlight.push(this.addNext(ledger));
    else if (roll < 57) this.inFlight.push(this.add(ledger, someEntryId, this.random.below(2) === 0));
    else if (roll < 90) this.inFlight.push(this.read(ledger, someEntryId));
    else if (roll < 94) this.inFlight.push(this.publish(ledger, someEntryId));
    else if (roll < 95) void this.rig.bookie.scrub().catch(codeOf);
    else if (roll < 98) this.inFlight.push(this.askLastConfirmed(ledger, this.random.below(2) === 0));
    else await this.delete(ledger);
    if (this.random.below(2) === 0) await this.rig.sleep(this.random.fraction() * 4);
  }

  private addNext(ledger: LedgerModel): Promise<void> {
    const entryId = ledger.nextEntryId;
    ledger.nextEntryId += 1 + this.random.below(2);
    return this.add(ledger, entryId, ledger.fenceAsked && this.random.below(2) === 0);
  }

  private async add(ledger: LedgerModel, entryId: number, recovery: boolean): Promise<void> {
    const mustBeRefused = ledger.fenceAnswered && !recovery;
    const payloadBytes = this.payloadBytesOf(ledger.id, entryId);
    const countSent = (change: number) => ledger.sent.set(entryId, (ledger.sent.get(entryId) ?? 0) + change);
    countSent(1);
    const essential = isEssential(ledger);
    const outcome = await outcomeOf(this.rig.add(ledger.id, entryId, { recovery, payloadBytes, essential }));
    if (this.cameOfHalt(outcome)) return;
    if (mustBeRefused) expect(outcome).toBe('FENCED');
    if (outcome === 'ok') {
      ledger.acknowledged.add(entryId);
      ledger.lastConfirmed = Math.max(ledger.lastConfirmed, entryId - 1);
    } else if (outcome === 'FENCED') {
      expect(ledger.deleted || (ledger.fenceAsked && !recovery)).toBe(true);
      ledger.fenceAnswered = true;
    } else if (outcome === 'FULL') {
      expect(this.space).not.toBe('ample');
      countSent(-1);
    } else {
      expect([outcome, ledger.mayBeDoubted, recovery]).toEqual(['SUSPECT', true, false]);
    }
  }

  private async read(ledger: LedgerModel, firstEntryId: number): Promise<void> {
    const promised = [...ledger.acknowledged];
    const range = { lastEntryId: firstEntryId + this.random.below(12), maxBytes: this.random.below(30_000) };
    const reply = await this.rig.read(ledger.id, firstEntryId, range).catch(codeOf);
    if (this.cameOfHalt(reply)) return;
    if (typeof reply === 'string') {
      expect([reply, ledger.deleted]).toEqual(['COLLECTED', true]);
    } else if (reply.kind !== 'found') {
      expect(promised).not.toContain(firstEntryId);
      if (!ledger.mayBeDoubted) expect(reply.kind).toBe('absent');
    } else {
      const ids = reply.entries.map((entry) => headerOf(entry).entryId);
      const lastId = Math.max(...ids);
      const due = promised.filter((id) => firstEntryId <= id && id <= lastId);
      const wanted = [...new Set([firstEntryId, ...due, ...ids])].sort((a, b) => a - b);
      expect(ids).toEqual(wanted.filter((id) => ledger.sent.get(id) && id <= range.lastEntryId));
      const written = ids.map((id) =>
        entryOf(ledger.id, id, this.payloadBytesOf(ledger.id, id), isEssential(ledger)),
      );
      expect(Buffer.concat(reply.entries).equals(Buffer.concat(written))).toBe(true);
    }
  }

  private async publish(ledger: LedgerModel, mark: number): Promise<void> {
    const outcome = await outcomeOf(this.rig.publish(ledger.id, mark));
    if (this.cameOfHalt(outcome)) return;
    if (outcome === 'ok') ledger.lastConfirmed = Math.max(ledger.lastConfirmed, mark);
    else expect([outcome, ledger.deleted]).toEqual(['COLLECTED', true]);
  }

  private async askLastConfirmed(ledger: LedgerModel, fence: boolean): Promise<void> {
    const promised = ledger.lastConfirmed;
    ledger.fenceAsked ||= fence;
    const answer = await this.rig.lastConfirmed(ledger.id, fence).catch(codeOf);
    if (this.cameOfHalt(answer)) return;
    ledger.fenceAnswered ||= fence;
    if (typeof answer === 'string') expect([answer, ledger.deleted]).toEqual(['COLLECTED', true]);
    else expect(answer).toBeGreaterThanOrEqual(promised);
  }

  private async delete(ledger: LedgerModel): Promise<void> {
    if (ledger.deleted) return;
    ledger.deleted = true;
    await this.rig.deleteLedger(ledger.id);
  }

  private async checkHoldings(ledger: LedgerModel): Promise<void> {
    if (ledger.deleted) return;
    const { runs } = await this.rig.bookie.holdings(ledger.id, 0, ledger.nextEntryId);
    const held = runs.flatMap(([first, last]) => idsBelow(last + 1).slice(first));
    expect(held).toEqual(expect.arrayContaining([...ledger.acknowledged]));
    expect(held.filter((id) => !ledger.sent.get(id))).toEqual([]);
  }

  private async checkEveryPromise(): Promise<void> {
    expect(this.rig.reported).toEqual([]);
    for (const ledger of this.ledgers) {
      await Promise.all([...ledger.acknowledged].map((entryId) => this.read(ledger, entryId)));
      await this.checkHoldings(ledger);
      await this.askLastConfirmed(ledger, false);
      if (ledger.fenceAnswered) await this.add(ledger, ledger.nextEntryId, false);
    }
  }
}

/** Resolves to the run's trace digest. */
export async function runCrashModel(seed: number): Promise<string> {
  const simulation = new Simulation(seed);
  const space = SPACES[seed % SPACES.length] ?? 'ample';
  await simulation.run(() => new CrashRun(new Rig(simulation, {}), space).run());
  return simulation.traceDigest;
}
