import {
  ConflictError,
  change,
  decodeName,
  type Records,
  type RecordType,
  type Watch,
} from '@varve/metadata';
import { hasCode, type Logger, Refresher } from '@varve/runtime';
import { z } from 'zod';
import type { Catalog } from '../catalog/catalog.ts';
import { namespacePath, namespacesPath } from '../catalog/catalog-records.ts';
import { FollowedRecords, type Following } from '../catalog/followed-records.ts';

const usageSchema = z.record(z.string(), z.int().nonnegative());

/** The bytes that each bundle of a namespace stores, by its number. They are filed only while its tenant has a cap. */
export type Usage = z.infer<typeof usageSchema>;
export const usageRecord: RecordType<Usage> = { name: 'storage usage', format: 1, schema: usageSchema };

function usagePath(tenant: string, namespace: string): string {
  return `${namespacePath({ tenant, namespace })}/usage`;
}

function sumOf(usage: Usage): number {
  return Object.values(usage).reduce((sum, bytes) => sum + bytes, 0);
}

/** What all brokers have filed of one tenant's storage, kept current. */
export class TenantUsage {
  private readonly followed: FollowedRecords;
  private readonly namespaces = new Map<string, Following<Usage>>();
  private readonly listings = new Refresher(() => this.list());
  private readonly watch: Watch;
  private stopped = false;

  constructor(
    private readonly records: Records,
    private readonly catalog: Pick<Catalog, 'guardNamespace'>,
    private readonly tenant: string,
    logger: Logger,
  ) {
    this.followed = new FollowedRecords(records, logger);
    this.watch = records.store.watch(namespacesPath(tenant), () => {
      this.listings.run().catch((err: unknown) => {
        if (!hasCode(err, 'METADATA_CLOSED')) logger.error({ err, tenant }, 'could not read storage usage');
      });
    });
  }

  /** Resolves when every namespace has been read. */
  load(): Promise<void> {
    return this.listings.run();
  }

  /** @param measured by namespace: figures that are newer than those filed */
  total(measured: ReadonlyMap<string, Usage>): number {
    let bytes = 0;
    for (const namespace of new Set([...this.namespaces.keys(), ...measured.keys()])) {
      bytes += sumOf({ ...this.namespaces.get(namespace)?.current, ...measured.get(namespace) });
    }
    return bytes;
  }

  /** Files the figures of some bundles, if they are news. One that loses a race is left for the next call. */
  async file(namespace: string, measured: Usage): Promise<void> {
    const filed = this.namespaces.get(namespace)?.current ?? {};
    if (Object.entries(measured).every(([bundle, bytes]) => (filed[bundle] ?? 0) === bytes)) return;
    const path = usagePath(this.tenant, namespace);
    try {
      const guard = await this.catalog.guardNamespace({ tenant: this.tenant, namespace });
      const stored = await this.records.get(usageRecord, path);
      const usage = { ...stored?.value, ...measured };
      await this.records.commit([guard, change.put(usageRecord, path, usage, stored?.version)]);
    } catch (error) {
      if (!(error instanceof ConflictError || hasCode(error, 'NAMESPACE_NOT_FOUND', 'NOT_HERE'))) throw error;
    }
  }

  stop(): void {
    this.stopped = true;
    this.watch.cancel();
    for (const usage of this.namespaces.values()) usage.cancel();
  }

  private async list(): Promise<void> {
    const present = new Set((await this.records.children(namespacesPath(this.tenant))).map(decodeName));
    if (this.stopped) return;
    for (const [namespace, usage] of this.namespaces) {
      if (present.delete(namespace)) continue;
      usage.cancel();
      this.namespaces.delete(namespace);
    }
    const firstReads = [...present].map((namespace) => {
      const usage = this.followed.follow(usageRecord, usagePath(this.tenant, namespace), () => {});
      this.namespaces.set(namespace, usage);
      return usage.refresh();
    });
    await Promise.all(firstReads);
  }
}

/** For reports, which need no watch. */
export async function filedBytesOf(records: Records, tenant: string): Promise<number> {
  const namespaces = (await records.children(namespacesPath(tenant))).map(decodeName);
  const usages = await Promise.all(
    namespaces.map((each) => records.get(usageRecord, usagePath(tenant, each))),
  );
  return usages.reduce((sum, usage) => sum + sumOf(usage?.value ?? {}), 0);
}
