import type { Records } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { type LedgerRecord, ledgerPath, ledgerRecord } from '../ledger/ledger-record.ts';

const LEDGERS_PATH = '/ledgers';
/** As `numberedPath` lays them out. */
const IDS_PER_FOLDER = 1e4;
const IDS_PER_SHELF = 1e8;
const PAGE_LEDGERS = 64;

export interface ScannedLedger {
  readonly ledgerId: number;
  /** Missing if this build cannot read the record, which may then name any bookie. */
  readonly ledger: LedgerRecord | undefined;
}

/** The children of a node that are named by a number, in rising order. */
export async function numbersUnder(records: Records, path: string): Promise<number[]> {
  const names = await records.children(path);
  return names
    .filter((name) => /^\d{1,15}$/.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

export function* pagesOf<T>(items: readonly T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += PAGE_LEDGERS) {
    yield items.slice(start, start + PAGE_LEDGERS);
  }
}

/** Every ledger from `firstId` that exists for the whole of the scan, in rising order. It holds one folder's ids. */
export async function* scanLedgers(records: Records, firstId = 0): AsyncGenerator<ScannedLedger[]> {
  await records.sync();
  for (const shelf of await numbersUnder(records, LEDGERS_PATH)) {
    for (const folder of await numbersUnder(records, `${LEDGERS_PATH}/${shelf}`)) {
      if (shelf * IDS_PER_SHELF + (folder + 1) * IDS_PER_FOLDER <= firstId) continue;
      const ledgerIds = await numbersUnder(records, `${LEDGERS_PATH}/${shelf}/${folder}`);
      yield* readLedgers(
        records,
        ledgerIds.filter((ledgerId) => ledgerId >= firstId),
      );
    }
  }
}

/** Those of the ledgers that exist, a page at a time. */
export async function* readLedgers(
  records: Records,
  ledgerIds: readonly number[],
): AsyncGenerator<ScannedLedger[]> {
  for (const page of pagesOf(ledgerIds)) {
    const found = await Promise.all(page.map((ledgerId) => readLedger(records, ledgerId)));
    yield found.filter((scanned) => scanned !== undefined);
  }
}

async function readLedger(records: Records, ledgerId: number): Promise<ScannedLedger | undefined> {
  try {
    const found = await records.get(ledgerRecord, ledgerPath(ledgerId));
    return found && { ledgerId, ledger: found.value };
  } catch (error) {
    if (hasCode(error, 'METADATA_CORRUPT', 'UNKNOWN_VERSION')) return { ledgerId, ledger: undefined };
    throw error;
  }
}
