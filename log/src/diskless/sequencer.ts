import { sharedKey } from '../objects/object-keys.ts';
import type { Commit, CommitOf, Share } from './commit-records.ts';
import { notDiskless, Opening, type SharedObject, type Verdict } from './opening.ts';
import { SHARED_HEADER_BYTES } from './shared-format.ts';

export interface WriterState {
  /** The number of its last committed object. */
  lastNumber: number;
}

/** What one commit has done. */
export interface Effects {
  /** Of the openings that have changed. */
  readonly openingIds: readonly number[];
  /** For an object that counted: each share's verdicts. */
  readonly verdicts?: readonly (readonly Verdict[])[];
  /** The keys of objects that no partition needs any more. */
  readonly spentKeys?: readonly string[];
}

const NO_EFFECTS: Effects = { openingIds: [] };

/** What the commit log adds up to. Every broker has one, and they all agree, since it reads nothing but commits (O3). */
export class Sequencer {
  /** Of the last commit that it has applied. */
  position = 0;
  readonly writers = new Map<string, WriterState>();
  readonly openings = new Map<number, Opening>();
  /** The keys of the objects that are waiting for a deletion record, oldest first. */
  spentKeys: string[] = [];
  sliceCount = 0;
  /** Of all objects, ever. */
  committedBytes = 0;

  apply(commit: Commit): Effects {
    this.position++;
    switch (commit.kind) {
      case 'join':
        this.writers.set(commit.writer, { lastNumber: 0 });
        return NO_EFFECTS;
      case 'fence':
        this.writers.delete(commit.writer);
        return NO_EFFECTS;
      case 'object':
        return this.applyObject(commit);
      case 'open':
        this.openings.set(this.position, new Opening(this.position, commit));
        return { openingIds: [this.position] };
      case 'filed':
        return {
          openingIds: [],
          spentKeys: commit.ends.flatMap(([id, offset]) => this.dropBelow(id, offset)),
        };
      case 'sweep':
        this.spentKeys = this.spentKeys.slice(commit.objectCount);
        return NO_EFFECTS;
      default:
        return this.applyToOpening(commit);
    }
  }

  /** An object counts only as its writer's next, so each applies once, and in order (O1, O2). */
  private applyObject({ writer, number, time, shares }: CommitOf<'object'>): Effects {
    if (this.writers.get(writer)?.lastNumber !== number - 1) return NO_EFFECTS;
    this.writers.set(writer, { lastNumber: number });
    const bytes = shares.reduce((sum, share) => sum + bytesIn(share), SHARED_HEADER_BYTES);
    const object: SharedObject = {
      key: sharedKey(writer, number),
      bytes,
      bytesBefore: this.committedBytes,
      uses: 0,
    };
    this.committedBytes += bytes;
    let endByte = SHARED_HEADER_BYTES;
    const verdicts = shares.map((share) => {
      const [openingId, , , , units] = share;
      const startByte = endByte;
      endByte += bytesIn(share);
      return this.openings.get(openingId)?.take(share, object, startByte, time) ?? units.map(notDiskless);
    });
    this.sliceCount += object.uses;
    const spentKeys = object.uses === 0 ? [object.key] : [];
    this.spentKeys.push(...spentKeys);
    return { openingIds: shares.map(([openingId]) => openingId), verdicts, spentKeys };
  }

  private applyToOpening(commit: CommitOf<'reserve' | 'seal' | 'close'>): Effects {
    const opening = this.openings.get(commit.openingId);
    if (!opening) return NO_EFFECTS;
    const openingIds = [opening.id];
    if (commit.kind === 'reserve') opening.isReserved = commit.isReserved;
    else opening.isSealed = true;
    if (commit.kind !== 'close') return { openingIds };
    const spentKeys = this.dropBelow(opening.id, opening.endOffset);
    this.openings.delete(opening.id);
    return { openingIds, spentKeys };
  }

  /** Returns the keys of the objects that this has spent. */
  private dropBelow(openingId: number, offset: number): string[] {
    const dropped = this.openings.get(openingId)?.dropBelow(offset) ?? [];
    this.sliceCount -= dropped.length;
    const spentKeys: string[] = [];
    for (const { object } of dropped) if (--object.uses === 0) spentKeys.push(object.key);
    this.spentKeys = this.spentKeys.concat(spentKeys);
    return spentKeys;
  }
}

function bytesIn([, , , , units]: Share): number {
  return units.reduce((sum, [, , bytes]) => sum + bytes, 0);
}
