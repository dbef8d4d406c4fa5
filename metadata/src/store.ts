import { VarveError } from '@varve/runtime';

/** The most that one commit may carry, as `commitBytes` counts it. ZooKeeper drops a request past 1 MiB. */
export const MAX_COMMIT_BYTES = 1_000_000;

/** A node's version is 0 when it is created and rises by one with each `set`. */
export interface StoredNode {
  readonly value: Buffer;
  readonly version: number;
}

export type Operation =
  /** Missing parents are created empty, and may stay even if the commit fails. */
  | { readonly kind: 'create'; readonly path: string; readonly value: Buffer; readonly ephemeral?: boolean }
  | { readonly kind: 'set'; readonly path: string; readonly value: Buffer; readonly version: number }
  | { readonly kind: 'delete'; readonly path: string; readonly version: number }
  | { readonly kind: 'check'; readonly path: string; readonly version: number };

export type MetadataErrorCode =
  /** The store was not reached, and nothing was written. Try again. */
  | 'METADATA_UNAVAILABLE'
  /** The reply was lost, and the commit may have happened (M2). */
  | 'METADATA_OUTCOME_UNKNOWN'
  /** An operation met another version, a missing node, an existing one, or one with children. */
  | 'METADATA_CONFLICT'
  /** A bad path, or a commit over the size limit. */
  | 'METADATA_INVALID'
  /** A stored record does not follow its schema. */
  | 'METADATA_CORRUPT'
  | 'METADATA_CLOSED';

export class MetadataError extends VarveError<MetadataErrorCode> {}

export function storeClosed(): MetadataError {
  return new MetadataError('METADATA_CLOSED', 'the metadata store is closed');
}

export class ConflictError extends MetadataError {
  /** @param path of the first operation that could not be applied */
  constructor(readonly path: string) {
    super('METADATA_CONFLICT', `metadata at ${path} is not as it was last read`);
  }
}

/**
 * `expired` means that this client's ephemeral nodes are gone or soon will be. The store then opens a new
 * session by itself, and reports `connected` again.
 */
export type SessionState = 'connected' | 'disconnected' | 'expired';

export interface Watch {
  cancel(): void;
}

/**
 * A tree of versioned nodes. Commits are linearizable. Reads see this client's own commits and never go
 * back, but may lag behind other clients' until `sync`. No call waits without bound. Calls that overlap
 * may take effect in any order.
 */
export interface MetadataStore {
  readonly sessionState: SessionState;
  get(path: string): Promise<StoredNode | undefined>;
  /** Sorted names; none for a missing node. */
  children(path: string): Promise<string[]>;
  /** Applies all the operations, in order, or none. An ephemeral node lasts as long as the session. */
  commit(operations: readonly Operation[]): Promise<void>;
  /** Reads made after this see every commit that finished before it. */
  sync(): Promise<void>;
  /**
   * Calls `changed` once the watch is in force, and after each later change to the node, its existence or
   * its list of children, across reconnects and sessions. Calls may be merged or spurious: read on each.
   */
  watch(path: string, changed: () => void): Watch;
  watchSession(changed: (state: SessionState) => void): Watch;
  /** Ends the session, which removes its ephemeral nodes. */
  close(): Promise<void>;
}
