import { MAX_COMMIT_BYTES, MetadataError, type Operation } from './store.ts';
import { ROOT } from './tree/node-paths.ts';

/** The longest path under which a cluster may live in a shared ZooKeeper. */
export const MAX_ROOT_BYTES = 128;

/** The most that ZooKeeper adds to an operation: 48 bytes of framing, and the cluster's root. */
const OPERATION_OVERHEAD_BYTES = 48 + MAX_ROOT_BYTES;
const MAX_VERSION = 2 ** 31 - 1;

/** ZooKeeper takes all of printable ASCII, which also sorts the same way as bytes and as text. */
const PRINTABLE_ASCII_PATH = /^\/[\x20-\x7e]+$/;
/** A name that is empty, `.` or `..`. */
const BAD_NAME = /\/\.{0,2}(\/|$)/;

/** What a commit counts against `MAX_COMMIT_BYTES`. */
export function commitBytes(operations: readonly Operation[]): number {
  let bytes = 0;
  for (const operation of operations) {
    bytes += OPERATION_OVERHEAD_BYTES + operation.path.length;
    if ('value' in operation) bytes += operation.value.length;
  }
  return bytes;
}

export function isValidPath(path: string): boolean {
  if (path === ROOT) return true;
  const fits = path.length <= MAX_COMMIT_BYTES - OPERATION_OVERHEAD_BYTES;
  return fits && PRINTABLE_ASCII_PATH.test(path) && !BAD_NAME.test(path);
}

export function validatePath(path: string): void {
  if (!isValidPath(path)) throw invalid(`${JSON.stringify(path.slice(0, 200))} is not a metadata path`);
}

export function validateCommit(operations: readonly Operation[]): void {
  for (const operation of operations) {
    validatePath(operation.path);
    if (operation.path === ROOT) throw invalid('a commit cannot name the root');
    if (operation.kind !== 'create') validateVersion(operation.version);
  }
  const bytes = commitBytes(operations);
  if (bytes > MAX_COMMIT_BYTES) {
    throw invalid(`a commit of ${bytes} bytes is over the limit of ${MAX_COMMIT_BYTES}`);
  }
}

/** ZooKeeper would read -1 as "any version". */
function validateVersion(version: number): void {
  const valid = Number.isInteger(version) && version >= 0 && version <= MAX_VERSION;
  if (!valid) throw invalid(`${version} is not a version`);
}

function invalid(message: string): MetadataError {
  return new MetadataError('METADATA_INVALID', message);
}
