import { MiB, ObjectError, type ObjectStore, ObjectWriter } from '@varve/runtime';
import { withTier } from '../segments/head-edits.ts';
import type { Head } from '../segments/index-records.ts';
import type { IndexEdit, SegmentIndex } from '../segments/segment-index.ts';
import type { Bucket } from './bucket.ts';
import type { SegmentFormat } from './object-keys.ts';

/** However small, an upload counts for this much, which bounds how many there are at once. */
const LEAST_COST_BYTES = 3 * MiB;

export interface UploadScene {
  readonly objectFolder: string;
  edit: SegmentIndex['edit'];
}

/** What an upload of this size takes of a lane's gate. */
export function costOfUpload(store: ObjectStore, bytes: number): number {
  return Math.max(ObjectWriter.memoryFor(store, bytes), LEAST_COST_BYTES);
}

/** An object on its way into a partition. The head has its key until a commit lists it or discards it (O2). */
export class Upload {
  private constructor(
    private readonly scene: UploadScene,
    private readonly bucket: Bucket,
    readonly key: string,
  ) {}

  static async begin(
    scene: UploadScene,
    bucket: Bucket,
    firstOffset: number,
    format?: SegmentFormat,
  ): Promise<Upload> {
    const key = await bucket.newKey(scene.objectFolder, firstOffset, format);
    await scene.edit((head) => ({ head: withTier(head, { uploads: [...uploadsOf(head), key] }) }));
    return new Upload(scene, bucket, key);
  }

  /** For the commit that lists the object. */
  settled(head: Head): Head {
    return withTier(head, { uploads: uploadsOf(head).filter((key) => key !== this.key) });
  }

  /** For a commit that finds it is not wanted any more. */
  discarded(head: Head): IndexEdit {
    return { head: this.settled(head), discards: { uploadKeys: [this.key] } };
  }

  async giveUp(cause?: unknown): Promise<void> {
    if (cause instanceof ObjectError) this.bucket.doubt();
    try {
      await this.scene.edit((head) => this.discarded(head));
    } catch (error) {
      await this.bucket.withdraw(this.key);
      throw error;
    }
  }
}

function uploadsOf({ tier }: Head): readonly string[] {
  return tier?.uploads ?? [];
}
