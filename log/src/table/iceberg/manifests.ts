import { MiB, type ObjectStore } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { naming } from '../../objects/segment-object.ts';
import type { Manifest, TablePlace } from '../table-state.ts';
import { decodeManifest, type ManifestEntry, STATUS } from './manifest-format.ts';

/** By a manifest's key. Enough for some 100,000 files. */
export function manifestKeyCache(): LRUCache<string, string[]> {
  return new LRUCache({
    maxSize: 16 * MiB,
    sizeCalculation: (keys) => keys.reduce((sum, { length }) => sum + length, 1),
  });
}

/** Reads a table's manifests back. */
export class Manifests {
  hasFailed = false;

  constructor(
    private readonly store: ObjectStore,
    private readonly place: TablePlace,
    private readonly keys: LRUCache<string, string[]>,
  ) {}

  /** Those of the files that it has, and has not deleted. */
  async keysIn(manifest: Manifest): Promise<string[]> {
    const keys =
      this.keys.get(manifest.key) ??
      (await this.liveEntriesOf([manifest])).map(({ data_file }) => this.place.keyOf(data_file.file_path));
    this.keys.set(manifest.key, keys);
    return keys;
  }

  async liveEntriesOf(manifests: readonly Manifest[]): Promise<ManifestEntry[]> {
    const entries: ManifestEntry[] = [];
    for (const manifest of manifests) {
      const all = await this.read(manifest);
      entries.push(...all.filter(({ status }) => status !== STATUS.deleted));
    }
    return entries;
  }

  private async read(manifest: Manifest): Promise<ManifestEntry[]> {
    try {
      const file = await this.store.get(manifest.key);
      return naming(this.store, manifest.key, () => decodeManifest(file, manifest));
    } catch (error) {
      this.hasFailed = true;
      throw error;
    }
  }
}
