import type { Cursor } from '@varve/log';
import { sleep } from '@varve/runtime';
import type { CursorHistory } from '../checker/cursor-checker.ts';
import type { World } from '../world.ts';
import type { CheckedPartition } from './checked-partition.ts';

const MOST_APPENDS_IN_FLIGHT = 30;

/** A producer, a reader, and a consumer for each cursor, all at work on one loaded partition. */
export class Traffic {
  private readonly world: World;
  private appendsInFlight = 0;

  constructor(
    private readonly checked: CheckedPartition,
    private readonly goOn: () => boolean,
    private readonly acknowledged: () => void,
  ) {
    this.world = checked.tenure.world;
  }

  /** It leaves appends in flight, for the unloading to see through. */
  async run(): Promise<void> {
    const { dice } = this.world;
    const consumers = [...this.checked.histories].map(([name, history]) =>
      this.repeat(300, () => this.consume(name, history)),
    );
    await Promise.all([
      this.repeat(dice.pick([100, 400, 2000]), () => this.produce()),
      this.repeat(1000, () => this.browse()),
      ...consumers,
    ]);
    if (dice.chance(0.5)) await this.produce();
  }

  private async repeat(longestRestMs: number, step: () => Promise<void>): Promise<void> {
    const { checked } = this;
    while (this.goOn() && !checked.stopped) {
      await step().catch((error: unknown) => {
        // Once an instance has stopped, its successor may delete what it is still reading.
        if (!checked.stopped) checked.tenure.excuse(error);
      });
      await this.rest(10, longestRestMs);
    }
  }

  private async produce(): Promise<void> {
    const { dice } = this.world;
    for (let left = dice.whole(1, 6); left > 0 && this.appendsInFlight < MOST_APPENDS_IN_FLIGHT; left--) {
      if (dice.chance(0.6)) await this.rest(0.2, 10);
      this.appendsInFlight++;
      void this.checked.append().then((acknowledged) => {
        this.appendsInFlight--;
        if (acknowledged) this.acknowledged();
      });
    }
  }

  private async browse(): Promise<void> {
    const { dice } = this.world;
    const { log } = this.checked;
    let next = dice.chance(0.5) ? await this.offsetOfSomeTime() : dice.whole(0, log.endOffset);
    for (let reads = dice.whole(1, 4); reads > 0; reads--) {
      next = (await this.checked.read(next)).at(-1)?.endOffset ?? next;
    }
  }

  private async consume(name: string, history: CursorHistory): Promise<void> {
    const { dice } = this.world;
    const cursor = this.checked.partition.cursors.get(name);
    if (!cursor) this.create(name, history);
    else if (dice.chance(0.03)) await this.delete(name, history);
    else if (dice.chance(0.08)) await this.seek(cursor, history);
    else await this.acknowledgeSome(cursor, history);

    const survivor = this.checked.partition.cursors.get(name);
    if (!survivor || !dice.chance(0.4)) return;
    const receipt = this.flush(survivor, history);
    if (dice.chance(0.5)) await receipt;
  }

  private create(name: string, history: CursorHistory): void {
    const { log, partition } = this.checked;
    const offset = this.world.dice.pick([0, log.endOffset]);
    partition.cursors.create(name, offset);
    history.sought(Math.max(offset, log.startOffset));
  }

  private async delete(name: string, history: CursorHistory): Promise<void> {
    history.deleted();
    const durable = history.flushing();
    await this.checked.partition.cursors.delete(name);
    durable();
    this.world.coverage.count('cursor deleted');
  }

  private async seek(cursor: Cursor, history: CursorHistory): Promise<void> {
    const { dice, coverage } = this.world;
    const { log } = this.checked;
    const wanted = dice.chance(0.5) ? await this.offsetOfSomeTime() : dice.whole(0, log.endOffset);
    const offset = Math.max(wanted, log.startOffset);
    cursor.seek(offset);
    history.sought(offset);
    coverage.count('cursor moved by a seek');
  }

  private async acknowledgeSome(cursor: Cursor, history: CursorHistory): Promise<void> {
    const { dice } = this.world;
    const acknowledge = (start: number, end: number): void => {
      cursor.acknowledge(start, end);
      history.acknowledged(start, end);
    };
    const { mark } = cursor.acknowledged;
    await this.checked.read(mark);
    const end = Math.min(this.checked.log.endOffset, mark + 40);
    if (dice.chance(0.4)) acknowledge(0, dice.pick([end, this.checked.log.endOffset]));
    for (let offset = mark; offset < end; offset++) {
      if (dice.chance(0.3)) acknowledge(offset, offset + 1);
    }
  }

  private async flush(cursor: Cursor, history: CursorHistory): Promise<void> {
    const durable = history.flushing();
    try {
      await cursor.flush();
      durable();
      this.world.coverage.count('cursor flushed');
    } catch (error) {
      this.checked.tenure.excuse(error);
    }
  }

  private offsetOfSomeTime(): Promise<number> {
    const now = this.checked.tenure.client.process.clock.now();
    return this.checked.offsetAt(now - Math.floor(this.world.dice.spread(50, 10_000)));
  }

  private rest(leastMs: number, mostMs: number): Promise<void> {
    return sleep(this.checked.tenure.client.process.clock, this.world.dice.spread(leastMs, mostMs));
  }
}
