import { type Change, change, MetadataError, type Records, type RecordType } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { z } from 'zod';
import { decodeCheckpoint, encodeCheckpoint } from './checkpoint-format.ts';
import { COMMITS_PATH, commitFolder, DISKLESS_PATH } from './commit-records.ts';
import { Sequencer } from './sequencer.ts';

export const FLOOR_PATH = `${DISKLESS_PATH}/floor`;
const PARTS_PATH = `${DISKLESS_PATH}/checkpoints`;
/** At six bytes each, they still fit a node. */
const PART_CHARACTERS = 150_000;
const DELETIONS_PER_COMMIT = 500;

const floorSchema = z.object({
  /** The latest checkpoint is as of this commit. With no parts, it is that of the empty log. */
  position: z.int().nonnegative(),
  partCount: z.int().nonnegative(),
  /** Commits below this may be deleted. It is the checkpoint before, so that a broker a little behind needs none. */
  keptPosition: z.int().nonnegative(),
});
export const floorRecord: RecordType<z.infer<typeof floorSchema>> = {
  name: 'diskless floor',
  format: 1,
  schema: floorSchema,
};
export const partRecord: RecordType<string> = { name: 'diskless checkpoint', format: 1, schema: z.string() };

/** It goes with the first commit, and is never deleted, so no other is ever taken for the first. */
export const FIRST_FLOOR: Change = change.create(floorRecord, FLOOR_PATH, {
  position: 0,
  partCount: 0,
  keptPosition: 0,
});

/** The commit log's checkpoints, and the trimming behind them. Any broker may do either, and two may at once. */
export class Checkpoints {
  constructor(private readonly records: Records) {}

  async latestPosition(): Promise<number> {
    return (await this.records.get(floorRecord, FLOOR_PATH))?.value.position ?? 0;
  }

  async load(): Promise<Sequencer> {
    for (;;) {
      const { position = 0, partCount = 0 } = (await this.records.get(floorRecord, FLOOR_PATH))?.value ?? {};
      if (position === 0) return new Sequencer();
      const paths = Array.from({ length: partCount }, (_, part) => partPath(position, part));
      const parts = await Promise.all(paths.map((path) => this.records.get(partRecord, path)));
      if (parts.every((part) => part !== undefined))
        return decodeCheckpoint(parts.map(({ value }) => value).join(''));
      if ((await this.latestPosition()) !== position) continue;
      throw new MetadataError('METADATA_CORRUPT', `the checkpoint at ${PARTS_PATH}/${position} lacks a part`);
    }
  }

  /** It gives way to one that another broker has taken since `lastPosition`. */
  async take(current: () => Sequencer, lastPosition: number): Promise<void> {
    const { records } = this;
    const floor = await records.getLatest(floorRecord, FLOOR_PATH);
    const { position } = current();
    if (floor?.value.position !== lastPosition || position <= lastPosition) return;
    const text = encodeCheckpoint(current());
    const partCount = Math.ceil(text.length / PART_CHARACTERS);
    const isLatest = change.check(FLOOR_PATH, floor.version);
    for (let part = 0; part < partCount; part++) {
      const content = text.slice(part * PART_CHARACTERS, (part + 1) * PART_CHARACTERS);
      // A part that is there already is the same. If the floor has moved, so that this fails, the last commit will too.
      await this.unlessBeaten([isLatest, change.create(partRecord, partPath(position, part), content)]);
    }
    const raised = { position, partCount, keptPosition: lastPosition };
    await this.unlessBeaten([change.put(floorRecord, FLOOR_PATH, raised, floor.version)]);
  }

  /** Commits go oldest first, so one that exists shows that the next has never been deleted (O2). */
  async trim(): Promise<void> {
    const floor = (await this.records.get(floorRecord, FLOOR_PATH))?.value;
    if (!floor) return;
    for (const folder of await this.numberedIn(COMMITS_PATH)) {
      const path = `${COMMITS_PATH}/${folder}`;
      const isLast = path === commitFolder(floor.keptPosition);
      const doomed = (await this.numberedIn(path)).filter((position) => position < floor.keptPosition);
      const paths = doomed.map((position) => `${path}/${position}`);
      if (!(await this.deleteInOrder(isLast ? paths : [...paths, path])) || isLast) break;
    }
    for (const position of await this.numberedIn(PARTS_PATH)) {
      if (position >= floor.position) break;
      const parts = await this.numberedIn(`${PARTS_PATH}/${position}`);
      await this.deleteInOrder([
        ...parts.map((part) => partPath(position, part)),
        `${PARTS_PATH}/${position}`,
      ]);
    }
  }

  private async numberedIn(path: string): Promise<number[]> {
    return (await this.records.children(path)).map(Number).sort((a, b) => a - b);
  }

  private async deleteInOrder(paths: readonly string[]): Promise<boolean> {
    for (let at = 0; at < paths.length; at += DELETIONS_PER_COMMIT) {
      const deletions = paths.slice(at, at + DELETIONS_PER_COMMIT).map((path) => change.delete(path, 0));
      if (!(await this.unlessBeaten(deletions))) return false;
    }
    return true;
  }

  /** False if another broker was quicker. */
  private async unlessBeaten(changes: readonly Change[]): Promise<boolean> {
    try {
      await this.records.commit(changes);
      return true;
    } catch (error) {
      if (hasCode(error, 'METADATA_CONFLICT')) return false;
      throw error;
    }
  }
}

function partPath(position: number, part: number): string {
  return `${PARTS_PATH}/${position}/${part}`;
}
