import type { Records } from '@varve/metadata';
import { invariant, type Runtime } from '@varve/runtime';
import type { Bucket } from '../objects/bucket.ts';
import { type PlannedDeletion, planDeletion } from '../objects/deletion-records.ts';
import { sharedKey, sharedPrefix } from '../objects/object-keys.ts';
import type { CommitLog } from './commit-log.ts';
import { MAX_UPLOADS_AHEAD, type Share } from './commit-records.ts';

export interface WriterParts {
  readonly runtime: Runtime;
  readonly records: Records;
  readonly bucket: Bucket;
  readonly commits: CommitLog;
}

/** One spell of a broker as a writer. It ends at its first failure, so its objects' numbers have no holes. */
export class Incarnation {
  private uploadedCount = 0;
  private committedCount = 0;

  private constructor(
    private readonly parts: WriterParts,
    readonly name: string,
  ) {}

  /** Its record is the intent for all that it will upload. */
  static async join(parts: WriterParts): Promise<Incarnation> {
    const { runtime, bucket, commits } = parts;
    const writer = `${sharedPrefix(await bucket.writable())}${runtime.random.bytes(8).toString('hex')}`;
    await commits.append(({ writers }) =>
      writers.has(writer) ? undefined : { commit: { kind: 'join', writer } },
    );
    return new Incarnation(parts, writer);
  }

  get mayUpload(): boolean {
    return this.uploadedCount < this.committedCount + MAX_UPLOADS_AHEAD;
  }

  /** Resolves to the object's key. */
  async upload(bytes: Buffer): Promise<string> {
    invariant(this.mayUpload, 'a fence can name every upload');
    const key = sharedKey(this.name, ++this.uploadedCount);
    const { bucket } = this.parts;
    // A share can be unmounted under a running broker, and would still take the write.
    await Promise.all([bucket.store.put(key, bytes), bucket.confirm()]);
    return key;
  }

  /** For its oldest upload, which must have succeeded (O1). It commits nothing if the writer has been fenced. */
  async commitNext(sharesNow: () => Share[]): Promise<void> {
    const { runtime, commits } = this.parts;
    const writer = this.name;
    const number = this.committedCount + 1;
    await commits.append(({ writers }) => {
      if (writers.get(writer)?.lastNumber !== number - 1) return undefined;
      const time = Math.floor(runtime.clock.now());
      return { commit: { kind: 'object', writer, number, time, shares: sharesNow() } };
    });
  }

  /** Its commit has been seen to count. */
  noteCommitted(): void {
    this.committedCount++;
  }

  /** @param isInDoubt its last commit may have counted, unseen */
  async retire(isInDoubt: boolean): Promise<void> {
    if (await fence(this.parts, this.name, () => this.uploadedCount)) return;
    // Whoever fenced it has deleted the same keys, but perhaps before they were written.
    const last = this.committedCount + Number(isInDoubt);
    const deletion = planAbandonment(this.parts.runtime, this.name, last, this.uploadedCount);
    if (!deletion) return;
    await this.parts.records.commit([deletion.change]);
    this.parts.bucket.collector.note(deletion.path);
  }
}

/**
 * Ends a writer, and in the same commit orders the deletion of what it never committed (O2). False if it had ended already.
 * @param lastUploadOf gives the highest number that it may have used, from that of its last commit
 */
export async function fence(
  { runtime, bucket, commits }: WriterParts,
  writer: string,
  lastUploadOf: (lastNumber: number) => number,
): Promise<boolean> {
  let deletion: PlannedDeletion | undefined;
  const position = await commits.append(({ writers }) => {
    const last = writers.get(writer)?.lastNumber;
    if (last === undefined) return undefined;
    deletion = planAbandonment(runtime, writer, last, lastUploadOf(last));
    return { commit: { kind: 'fence', writer }, alongWith: deletion ? [deletion.change] : [] };
  });
  if (position !== undefined && deletion) bucket.collector.note(deletion.path);
  return position !== undefined;
}

/** For the objects after number `last`, through number `through`. */
function planAbandonment(
  { clock, random }: Runtime,
  writer: string,
  last: number,
  through: number,
): PlannedDeletion | undefined {
  if (through <= last) return undefined;
  const keys = Array.from({ length: through - last }, (_, index) => sharedKey(writer, last + 1 + index));
  return planDeletion(random, keys, clock.now());
}
