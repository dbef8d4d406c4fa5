import { invariant, type Job, type RunningJob, toError } from '@varve/runtime';
import type { ListedFile, Manifest, ManifestToRead } from './iceberg/manifests.ts';
import type { FileToRead, GroupPlace } from './rows/file-layout.ts';
import type { Batch, GroupReader, GroupToRead } from './rows/group-reader.ts';
import { unreadable } from './source-error.ts';

/** A fault of the file's comes back as a value, so that a failure of the worker is never taken for one. */
type Outcome<Value> = { readonly value: Value } | { readonly fault: string };

/** The bulk work of following a table. Each call loads what it needs, so a process that follows none loads none. */
export class SourceWork {
  private group: GroupReader | undefined;

  async manifests(list: Uint8Array): Promise<Outcome<Manifest[]>> {
    const { manifestsIn } = await import('./iceberg/manifests.ts');
    return outcomeOf(() => manifestsIn(list));
  }

  async files(given: ManifestToRead): Promise<Outcome<ListedFile[]>> {
    const { filesIn } = await import('./iceberg/manifests.ts');
    return outcomeOf(() => filesIn(given));
  }

  async survey(file: FileToRead): Promise<Outcome<GroupPlace[]>> {
    const { groupsOf } = await import('./rows/file-layout.ts');
    return outcomeOf(() => groupsOf(file));
  }

  async open(group: GroupToRead): Promise<Outcome<void>> {
    const { GroupReader } = await import('./rows/group-reader.ts');
    return outcomeOf(async () => {
      this.group = await GroupReader.open(group);
    });
  }

  /** The next bytes of the open row group. They come in pieces, so that only the worker ever holds them all. */
  fill(piece: Uint8Array): void {
    invariant(this.group, 'a row group is opened first');
    this.group.fill(piece);
  }

  read(wanted: { fromRow: number; maxBytes: number }): Promise<Outcome<Batch[]>> {
    const { group } = this;
    invariant(group, 'a row group is opened first');
    return outcomeOf(() => group.read(wanted.fromRow, wanted.maxBytes));
  }
}

export const SOURCE_JOB: Job<SourceWork> = { name: 'source table', create: () => new SourceWork() };
export type SourceWorker = RunningJob<SourceWork>;

/** The value of a call, or an error that names the file. */
export async function soundly<Value>(url: string, call: Promise<Outcome<Value>>): Promise<Value> {
  const outcome = await call;
  if ('fault' in outcome) throw unreadable(url, outcome.fault);
  return outcome.value;
}

async function outcomeOf<Value>(work: () => Value | Promise<Value>): Promise<Outcome<Value>> {
  try {
    return { value: await work() };
  } catch (error) {
    return { fault: toError(error).message };
  }
}
