import { loadCodec } from '@varve/protocol/compression';
import { FIRST_COLUMNS } from '@varve/protocol/table/terms';
import { MiB } from '@varve/runtime';
import { parquetReadObjects } from 'hyparquet';
import { placedEntry } from '../../src/entry.ts';
import { ParquetWork } from '../../src/table/parquet/job.ts';
import { entriesIn, parcelOf } from '../../src/table/parquet/parcel.ts';

/** As an engine would read them, by the footer. */
export async function rowsIn(file) {
  const zstd = await loadCodec('zstd');
  const compressors = { ZSTD: (page, bytes) => zstd.decompress(Buffer.from(page), bytes) };
  return parquetReadObjects({ file: new Uint8Array(file).buffer, compressors, utf8: false });
}

/** Converts entries as a worker does. The schemas' versions and registry ids count from 0. */
export async function convert(newEntries, definitions = [], options = {}) {
  let firstOffset = 0;
  const entries = newEntries.map((entry, index) => {
    const placed = placedEntry(entry, entry.payload, {
      firstOffset,
      appendTime: 5000 + index,
      bytesBefore: 100 * index,
    });
    firstOffset = placed.endOffset;
    return placed;
  });
  const schemas = definitions.map((definition, version) => ({ version, registryId: version, definition }));
  const work = new ParquetWork();
  const { columns } = await work.evolve({ columns: FIRST_COLUMNS, schemas });
  await work.begin({ partition: 3, columns, schemas, truncatedOffset: 0, groupBytes: 2 * MiB, ...options });
  const stretches = await work.add(parcelOf(entries));
  const ending = await work.finish();
  stretches.push(...ending.stretches);
  const file = Buffer.concat([...stretches.map(({ bytes }) => bytes), ending.footer]);
  return {
    ...{ entries, columns, file },
    rows: () => rowsIn(file),
    async replayed(staysCompressed = false) {
      const parcels = await Promise.all(
        stretches.map(({ bytes }) => work.replay({ stretch: bytes, staysCompressed })),
      );
      return parcels.flatMap(entriesIn);
    },
  };
}
