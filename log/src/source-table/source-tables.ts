import { type Clock, type ForeignFiles, inThisThread, type Workers } from '@varve/runtime';
import pLimit, { type LimitFunction } from 'p-limit';
import { AllowedFiles } from './allowed-files.ts';
import { OpenGroups } from './open-groups.ts';

/** Each may hold a whole row group. */
const READS_AT_ONCE = 2;

export interface SourceOptions {
  readonly files: ForeignFiles;
  /** The plain locations under which tables may be read. */
  readonly prefixes: readonly string[];
  readonly workers?: Workers | undefined;
}

/** What the partitions of a process share to follow other engines' tables. */
export class SourceTables {
  readonly files: AllowedFiles;
  readonly workers: Workers;
  readonly groups: OpenGroups;
  readonly reads: LimitFunction = pLimit(READS_AT_ONCE);

  constructor(clock: Clock, { files, prefixes, workers = inThisThread }: SourceOptions) {
    this.files = new AllowedFiles(files, prefixes);
    this.workers = workers;
    this.groups = new OpenGroups(clock);
  }
}
