import { MiB } from '@varve/runtime';
import type { ColumnMetaData, Compressors, SchemaTree } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js';
import { readPlain } from 'hyparquet/src/plain.js';

const MAX_PAGE_BYTES = 64 * MiB;
const MAX_PAGE_VALUES = 2 ** 24;

export interface Chunk {
  readonly bytes: Uint8Array;
  readonly metadata: ColumnMetaData;
  /** From the root of the file's schema to the column. */
  readonly schemaPath: SchemaTree[];
  readonly maxDefinition: number;
  readonly compressors: Compressors;
}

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
    const { bytes, metadata, schemaPath, compressors } = this.chunk;
    const { type, codec, path_in_schema: pathInSchema } = metadata;
    const header = parquetHeader(this.reader);
    const {
      data_page_header: first,
      data_page_header_v2: second,
      dictionary_page_header: dictionary,
    } = header;
    const count = (first ?? second ?? dictionary)?.num_values ?? 0;
    const start = this.reader.offset;
    this.reader.offset += header.compressed_page_size;
    if (!(this.reader.offset >= start && this.reader.offset <= bytes.length))
      throw new Error('a page is cut short');
    if (header.uncompressed_page_size > MAX_PAGE_BYTES || count > MAX_PAGE_VALUES)
      throw new Error(`a page is over the limit of ${MAX_PAGE_BYTES} bytes or ${MAX_PAGE_VALUES} values`);

    const stored = bytes.subarray(start, this.reader.offset);
    const plain = (): Uint8Array => decompressPage(stored, header.uncompressed_page_size, codec, compressors);
    const { element } = schemaPath.at(-1) as SchemaTree;
    if (dictionary) {
      const { buffer, byteOffset, length } = plain();
      const reader = { view: new DataView(buffer, byteOffset, length), offset: 0 };
      this.dictionary = readPlain(reader, type, count, element.type_length);
      return;
    }
    const decoder = { pathInSchema, type, element, schemaPath, codec, compressors, parsers: DEFAULT_PARSERS };
    const page = first ? readDataPage(plain(), first, decoder) : readDataPageV2(stored, header, decoder);
    this.values = page.dataPage;
    this.definitions = page.definitionLevels ?? [];
    this.repetitions = page.repetitionLevels;
    this.isByDictionary = (first ?? second)?.encoding.endsWith('_DICTIONARY') === true;
    this.slotCount = count;
    this.slot = 0;
    this.valueAt = 0;
  }
}
