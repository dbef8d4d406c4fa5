export type KeyValueChange =
  | { readonly kind: 'put'; readonly key: Buffer; readonly value: Buffer }
  | { readonly kind: 'delete'; readonly key: Buffer };

export interface KeyValue {
  readonly key: Buffer;
  readonly value: Buffer;
}

export interface KeyRange {
  /** Inclusive. */
  readonly from: Buffer;
  /** Exclusive. */
  readonly to: Buffer;
  readonly limit: number;
  /** Starts at the greatest key of the range. */
  readonly reverse?: boolean;
}

/** Keys in byte order, on a local disk. */
export interface KeyValueStore {
  get(key: Buffer): Promise<Buffer | undefined>;
  range(range: KeyRange): Promise<KeyValue[]>;
  /** Applies all the changes or none, and is durable when it resolves. */
  commit(changes: readonly KeyValueChange[]): Promise<void>;
  close(): Promise<void>;
}
