import { holdersOf, ledgerPath, ledgerRecord } from '@varve/bookie';
import type { Stretch } from '@varve/log';
import type { Records } from '@varve/metadata';
import { unlessCutOff } from '../metadata-outage.ts';
import type { ServedPartition } from '../topics/served-partition.ts';

export interface PartitionLayout {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly segments: readonly (Stretch & { readonly bookies: readonly string[] })[];
}

export function partitionLayout({
  owned,
  log,
  context: { records },
}: ServedPartition): Promise<PartitionLayout> {
  return unlessCutOff(records.store, async () => {
    const stretches = (await owned?.extent.layout()) ?? [];
    const segments = await Promise.all(
      stretches.map(async (stretch) => ({ ...stretch, bookies: await bookiesOf(records, stretch) })),
    );
    return { startOffset: log.startOffset, endOffset: log.endOffset, segments };
  });
}

/** None if the ledger has just been deleted. */
async function bookiesOf(records: Records, { ledgerId }: Stretch): Promise<string[]> {
  const ledger = ledgerId === undefined ? undefined : await records.get(ledgerRecord, ledgerPath(ledgerId));
  // A spare that no fragment came to name is not read from.
  return ledger ? [...holdersOf({ ...ledger.value, spares: [] })].sort() : [];
}
