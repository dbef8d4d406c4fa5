import { MiB } from '../bytes.ts';
import { hasCode, invariant, VarveError } from '../errors.ts';

export type ObjectErrorCode =
  /** There is no such object, or no such upload. */
  | 'OBJECT_MISSING'
  /** It is not what was stored. */
  | 'OBJECT_DAMAGED'
  /** Another try may work. A write may have happened, or may yet. */
  | 'OBJECT_STORE_UNAVAILABLE'
  /** Only an operator can mend it: the credentials, their rights, or the bucket. */
  | 'OBJECT_STORE_REFUSED';

export class ObjectError extends VarveError<ObjectErrorCode> {}

/** Whether the store answered, and the object is absent or unsound. Any other failure says nothing of the object. */
export function isObjectFault(error: unknown): boolean {
  return hasCode(error, 'OBJECT_MISSING', 'OBJECT_DAMAGED');
}

export interface StoredObject {
  readonly key: string;
  readonly bytes: number;
  /** By the store's clock, and only to the second. */
  readonly storedAt: number;
}

/** Never empty. `end` is one past its last byte. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** An object that is sent in parts, and that nobody sees until it is complete. */
export interface Upload {
  /** Parts count from 0, and may be sent at once or again. All but the last have the store's `partBytes`. */
  putPart(number: number, bytes: Buffer): Promise<void>;
  complete(): Promise<void>;
}

/**
 * What S3 and its imitations have in common: no conditional write, and no deletion in bulk. A write is atomic, and is
 * durable and visible once it resolves. Every call rejects with an `ObjectError`.
 */
export interface ObjectStore {
  /** For messages. It holds no secret. */
  readonly url: string;
  readonly partBytes: number;
  put(key: string, bytes: Buffer): Promise<void>;
  beginUpload(key: string): Promise<Upload>;
  /** Discards every unfinished upload of the key. */
  abortUploads(key: string): Promise<void>;
  /** As much of the range as the object has, or all of the object. */
  get(key: string, range?: ByteRange): Promise<Buffer>;
  /** The next few whose keys start with `prefix` and sort after `after`, in order. None only at the end. */
  list(prefix: string, after?: string): Promise<StoredObject[]>;
  /** It need not exist. */
  delete(key: string): Promise<void>;
  /** Requests that are under way may fail. */
  close(): void;
}

/** S3 takes from 5 MiB, and 10,000 parts. */
export const PART_BYTES = 8 * MiB;
export const LISTING_LENGTH = 1000;

const KEY = /^[\w-][\w.=-]{0,199}(\/[\w-][\w.=-]{0,199})*$/;
const MAX_KEY_LENGTH = 512;

/** Such a key is the same in a URL, in XML and as a path. No key may be the folder of another. */
export function isObjectKey(key: string): boolean {
  return key.length <= MAX_KEY_LENGTH && KEY.test(key);
}

export function checkKey(key: string): void {
  invariant(isObjectKey(key), `${JSON.stringify(key)} is an object's key`);
}

export function objectUrl(store: Pick<ObjectStore, 'url'>, key: string): string {
  return `${store.url}/${key}`;
}

export function objectMissing(store: Pick<ObjectStore, 'url'>, key: string): ObjectError {
  return new ObjectError('OBJECT_MISSING', `the object ${objectUrl(store, key)} is missing`);
}

export function objectDamaged(store: Pick<ObjectStore, 'url'>, key: string, how: string): ObjectError {
  return new ObjectError('OBJECT_DAMAGED', `the object ${objectUrl(store, key)} is damaged: ${how}`);
}

export async function* listAll(store: ObjectStore, prefix: string): AsyncGenerator<StoredObject> {
  let page = await store.list(prefix);
  for (let last = page.at(-1); last; last = page.at(-1)) {
    yield* page;
    page = await store.list(prefix, last.key);
  }
}
