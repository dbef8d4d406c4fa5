import { type ByteRange, type ForeignFiles, listAll, type ObjectStore } from '@varve/runtime';

/** Objects in S3, with the broker's own endpoint and keys. The list of prefixes bounds how many buckets there are. */
export class BucketFiles implements Pick<ForeignFiles, 'read' | 'namesIn'> {
  private readonly stores = new Map<string, ObjectStore>();

  async read(url: string, range: ByteRange): Promise<Buffer> {
    const { store, key } = await this.placeOf(url);
    return store.get(key, range);
  }

  async namesIn(folderUrl: string): Promise<string[]> {
    const { store, key: folder } = await this.placeOf(`${folderUrl}/`);
    const names: string[] = [];
    for await (const { key } of listAll(store, folder)) names.push(key.slice(folder.length));
    return names.filter((name) => !name.includes('/'));
  }

  close(): void {
    for (const store of this.stores.values()) store.close();
  }

  private async placeOf(url: string): Promise<{ store: ObjectStore; key: string }> {
    const { S3Store } = await import('@varve/runtime/s3');
    const [bucket = '', ...path] = url.slice('s3://'.length).split('/');
    const store = this.stores.get(bucket) ?? new S3Store({ bucket, folder: '', takesAnyKey: true });
    this.stores.set(bucket, store);
    return { store, key: path.join('/') };
  }
}
