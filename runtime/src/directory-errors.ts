import { SetupError } from './errors.ts';

export function directoryInUse(directory: string, cause?: Error): SetupError {
  const problem = `the directory ${directory} is in use by another process`;
  return new SetupError(problem, 'stop that process or choose another directory', { cause });
}

interface Diagnosis {
  /** Node names the system's code, and LevelDB gives only its description. */
  readonly symptom: RegExp;
  readonly problem: string;
  readonly remedy: string;
}

const DIAGNOSES: readonly Diagnosis[] = [
  {
    symptom: /^(EACCES|EPERM):|(Permission denied|Operation not permitted)$/,
    problem: 'is not writable',
    remedy: 'give this user write access or choose another directory',
  },
  {
    symptom: /^EROFS:|Read-only file system$/,
    problem: 'is on a read-only file system',
    remedy: 'mount it writable or choose another directory',
  },
  {
    symptom: /^(EEXIST|ENOTDIR):|Not a directory$/,
    problem: 'cannot be made, because a file is in the way',
    remedy: 'move that file or choose another directory',
  },
  {
    symptom: /^(ENOSPC|EDQUOT):|(No space left on device|quota exceeded)$/,
    problem: 'is on a full disk',
    remedy: 'free some space or choose another directory',
  },
];

export function directoryUnusable(directory: string, cause: Error): SetupError {
  const { problem, remedy } = DIAGNOSES.find(({ symptom }) => symptom.test(cause.message)) ?? {
    problem: `cannot be used (${cause.message.replaceAll('\n', ' ')})`,
    remedy: 'check its disk or choose another directory',
  };
  return new SetupError(`the directory ${directory} ${problem}`, remedy, { cause });
}
