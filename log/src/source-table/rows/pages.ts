import { crc32 } from 'node:zlib';
import { MiB } from '@varve/runtime';
import type { ColumnMetaData, Compressors, SchemaTree } from 'hyparquet';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js';
import { readPlain } from 'hyparquet/src/plain.js';
import type { ColumnDecoder, DataPage, PageHeader } from 'hyparquet/src/types.js';
import { checkFirstKind, checkSecondKind, type Levels, MAX_PAGE_VALUES } from './page-checks.ts';

const MAX_PAGE_BYTES = 64 * MiB;

export interface Chunk extends Levels {
  readonly bytes: Uint8Array;
  readonly metadata: ColumnMetaData;
  /** From the root of the file's schema to the column. */
  readonly schemaPath: SchemaTree[];
  readonly compressors: Compressors;
}

export type Page =
  | { readonly dictionary: ArrayLike<unknown> }
  | (DataPage & { readonly slotCount: number; readonly isByDictionary: boolean });

/** Throws if it is damaged, as far as that can be told, or over a limit. */
export function decodePage(chunk: Chunk, header: PageHeader, stored: Uint8Array): Page {
  const { data_page_header: first, data_page_header_v2: second, dictionary_page_header: dictionary } = header;
  const slotCount = (first ?? second ?? dictionary)?.num_values ?? 0;
  if (header.uncompressed_page_size > MAX_PAGE_BYTES || slotCount > MAX_PAGE_VALUES)
    throw new Error(`a page is over the limit of ${MAX_PAGE_BYTES} bytes or ${MAX_PAGE_VALUES} values`);
  if (header.crc && header.crc >>> 0 !== crc32(stored))
    throw new Error('a page is damaged: it does not match its checksum');

  const decoder = decoderOf(chunk);
  const page = unpacked(chunk, header, stored);
  if (dictionary) {
    const reader = { view: new DataView(page.buffer), offset: 0 };
    return { dictionary: readPlain(reader, decoder.type, slotCount, decoder.element.type_length) };
  }
  const shape = { slotCount, isByDictionary: (first ?? second)?.encoding.endsWith('_DICTIONARY') === true };
  if (first) {
    checkFirstKind(page, first, chunk, decoder.type === 'BOOLEAN');
    return { ...readDataPage(page, first, decoder), ...shape };
  }
  if (!second) throw new Error('a page is of an unknown kind');
  checkSecondKind(page, second, chunk);
  const unpackedHeader = { ...header, data_page_header_v2: { ...second, is_compressed: false } };
  return { ...readDataPageV2(page, unpackedHeader, decoder), ...shape };
}

/** In memory of its own, since hyparquet lets values run past a page's end into whatever shares its buffer. */
function unpacked({ metadata, compressors }: Chunk, header: PageHeader, stored: Uint8Array): Buffer {
  const { data_page_header_v2: second, uncompressed_page_size: size } = header;
  // The second kind of page leaves its levels unpacked.
  const levelLengths = second
    ? [second.repetition_levels_byte_length, second.definition_levels_byte_length]
    : [];
  if (!levelLengths.every((length) => length >= 0)) throw new Error("a page's header is damaged");
  const levelBytes = levelLengths.reduce((sum, length) => sum + length, 0);
  const packed = stored.subarray(levelBytes);
  const isPacked = second?.is_compressed !== false && packed.length > 0;
  const codec = isPacked ? metadata.codec : 'UNCOMPRESSED';
  const page = Buffer.alloc(size);
  page.set(stored.subarray(0, levelBytes));
  page.set(decompressPage(packed, size - levelBytes, codec, compressors), levelBytes);
  return page;
}

function decoderOf({ metadata, schemaPath, compressors }: Chunk): ColumnDecoder {
  const { type, codec, path_in_schema: pathInSchema } = metadata;
  const { element } = schemaPath.at(-1) as SchemaTree;
  return { pathInSchema, type, element, schemaPath, codec, compressors, parsers: DEFAULT_PARSERS };
}
