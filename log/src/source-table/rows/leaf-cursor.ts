import { parquetHeader } from 'hyparquet/src/column.js';
import { type Chunk, decodePage } from './pages.ts';

/**
 * Walks the values of one column chunk with one page decoded at a time. hyparquet's own readers would decode all of
 * the row group at once, and round decimals and times.
 */
export class LeafCursor {
  private readonly reader: { view: DataView; offset: number };
  private dictionary: ArrayLike<unknown> | undefined;
  private values: ArrayLike<unknown> = [];
  private definitions: readonly number[] = [];
  private repetitions: readonly number[] = [];
  private isByDictionary = false;
  private slotCount = 0;
  private slot = 0;
  private valueAt = 0;

  constructor(private readonly chunk: Chunk) {
    const { buffer, byteOffset, length } = chunk.bytes;
    this.reader = { view: new DataView(buffer, byteOffset, length), offset: 0 };
  }

  /** How much of the path to the next value is present. */
  get definition(): number {
    if (!this.hasMore()) throw new Error('a column has fewer values than its row group has rows');
    return this.definitions[this.slot] ?? this.chunk.maxDefinition;
  }

  /** Which list the next value goes on with, by depth. Zero if it starts a row, or there is none. */
  get repetition(): number {
    return this.hasMore() ? (this.repetitions[this.slot] ?? 0) : 0;
  }

  /** Nothing if the value, or something that it is in, is null or empty. */
  take(): unknown {
    const isPresent = this.definition === this.chunk.maxDefinition;
    this.slot++;
    if (!isPresent) return undefined;
    const stored = this.values[this.valueAt++];
    const value = this.isByDictionary ? this.dictionary?.[stored as number] : stored;
    if (value === undefined) throw new Error('a page lacks a value');
    return value;
  }

  private hasMore(): boolean {
    while (this.slot >= this.slotCount) {
      if (this.reader.offset >= this.chunk.bytes.length) return false;
      this.readPage();
    }
    return true;
  }

  private readPage(): void {
    const { bytes } = this.chunk;
    const header = parquetHeader(this.reader);
    const start = this.reader.offset;
    this.reader.offset += header.compressed_page_size;
    if (!(this.reader.offset >= start && this.reader.offset <= bytes.length))
      throw new Error('a page is cut short');
    const page = decodePage(this.chunk, header, bytes.subarray(start, this.reader.offset));
    if ('dictionary' in page) {
      this.dictionary = page.dictionary;
      return;
    }
    this.values = page.dataPage;
    this.definitions = page.definitionLevels ?? [];
    this.repetitions = page.repetitionLevels;
    this.isByDictionary = page.isByDictionary;
    this.slotCount = page.slotCount;
    this.slot = 0;
    this.valueAt = 0;
  }
}
