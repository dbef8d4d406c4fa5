import {
  crc32c,
  type Disk,
  type File,
  type KeyRange,
  type KeyValue,
  type KeyValueChange,
  type KeyValueStore,
  readInt64,
  SetupError,
  writeInt64,
} from '@varve/runtime';

// LevelDB passes over damaged commits in its log without a word. Serving what is left would hand out ledger
// ids a second time, so each commit leaves evidence of itself:
//
// - It replaces the last one's marker, so two markers mean that a commit between them is gone.
// - The first leaves a marker that stays, so that the loss of the earliest shows too.
// - Once it is durable its number goes to a file, so that the loss of the latest shows too.

const WITNESS_FILE = 'last-commit';
const NUMBER_BYTES = 8;
const WITNESS_BYTES = NUMBER_BYTES + 4;
const MARKERS = { from: Buffer.from('m'), to: Buffer.from('n') };
const ORIGIN = 0;
const NOTHING = Buffer.alloc(0);

/** A key-value store that refuses to open if it has lost a commit. Commits must not overlap. */
export class ChainedStore implements KeyValueStore {
  private constructor(
    private readonly store: KeyValueStore,
    private readonly witness: File,
    private lastCommit: number,
  ) {}

  /** The caller closes `store` if this rejects. */
  static async over(store: KeyValueStore, disk: Disk, directory: string): Promise<ChainedStore> {
    const numbers = (await store.range({ ...MARKERS, limit: 3 })).map(({ key }) => readInt64(key, 1));
    const [first = ORIGIN, last = ORIGIN] = numbers;
    const isWhole = numbers.length === 0 || (numbers.length === 2 && first === ORIGIN);
    const witness = await disk.open(`${directory}/${WITNESS_FILE}`, { create: true, writeThrough: true });
    try {
      await disk.syncDirectory(directory);
      if (isWhole && last >= (await witnessedIn(witness))) return new ChainedStore(store, witness, last);
      const problem = `the metadata store in ${directory} has lost commits to damage`;
      throw new SetupError(problem, 'restore the whole data directory from a backup');
    } catch (error) {
      await witness.close();
      throw error;
    }
  }

  get(key: Buffer): Promise<Buffer | undefined> {
    return this.store.get(key);
  }

  range(range: KeyRange): Promise<KeyValue[]> {
    return this.store.range(range);
  }

  async commit(changes: readonly KeyValueChange[]): Promise<void> {
    const key = markerKey(this.lastCommit);
    await this.store.commit([
      ...changes,
      this.lastCommit === ORIGIN ? { kind: 'put', key, value: NOTHING } : { kind: 'delete', key },
      { kind: 'put', key: markerKey(this.lastCommit + 1), value: NOTHING },
    ]);
    const testimony = Buffer.alloc(WITNESS_BYTES);
    writeInt64(testimony, ++this.lastCommit, 0);
    testimony.writeUInt32BE(crc32c(testimony.subarray(0, NUMBER_BYTES)), NUMBER_BYTES);
    await this.witness.write(testimony, 0);
  }

  async close(): Promise<void> {
    await Promise.all([this.store.close(), this.witness.close()]);
  }
}

function markerKey(commit: number): Buffer {
  const key = Buffer.concat([MARKERS.from], 1 + NUMBER_BYTES);
  writeInt64(key, commit, 1);
  return key;
}

/** A file that is new, or whose last write was torn, says nothing. */
async function witnessedIn(file: File): Promise<number> {
  const testimony = Buffer.alloc(WITNESS_BYTES);
  await file.read(testimony, 0);
  const isValid = testimony.readUInt32BE(NUMBER_BYTES) === crc32c(testimony.subarray(0, NUMBER_BYTES));
  return isValid ? readInt64(testimony, 0) : ORIGIN;
}
