import { loadCodec } from '@varve/protocol/compression';
import { type Content, HARMLESS_BYTES } from '@varve/protocol/table';
import { asBuffer } from '@varve/runtime';
import type { LogEntry } from '../../entry.ts';
import { decodeStretch } from './envelope.ts';
import { GroupReader } from './group-reader.ts';
import { LAYOUTS } from './opened-entry.ts';
import { type Parcel, parcelOf } from './parcel.ts';
import { decodeRemnants, payloadOf } from './remnants.ts';

/**
 * Makes the entries of a stretch again. A batch stays uncompressed, which saves its reader work too, unless it would be
 * too large for some client.
 */
export async function replay(stretch: Uint8Array, staysCompressed: boolean): Promise<Parcel> {
  const zstd = await loadCodec('zstd');
  const { groups, remnants } = decodeStretch(asBuffer(stretch), zstd);
  const contents: Content[] = [];
  for (const group of groups) {
    const reader = await GroupReader.open(group, zstd);
    for (let row = 0; row < group.rowCount; row++) contents.push(reader.contentAt(row));
  }
  const entries: LogEntry[] = [];
  for (const remnant of decodeRemnants(remnants)) {
    const { entry, compression, formerBytes } = remnant;
    const plain = payloadOf(remnant, contents);
    const isDeflated = compression !== 'none' && (staysCompressed || plain.length > HARMLESS_BYTES);
    entries.push({
      ...entry,
      payload: isDeflated ? await LAYOUTS[entry.format].deflate(plain, compression, formerBytes) : plain,
    });
  }
  return parcelOf(entries);
}
