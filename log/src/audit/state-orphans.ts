import type { ObjectStore, StoredObject } from '@varve/runtime';
import pLimit from 'p-limit';
import type { LogContext } from '../log-context.ts';
import { listPathOf, storedCountOf } from '../state/chain.ts';
import { chainsPrefix, placeOfLink } from '../state/chain-format.ts';
import { listRecord } from '../state/state-ledger-list.ts';

const CHAINS_AT_ONCE = 16;

/** The objects of state logs, as the search for orphans needs to know them. */
export const STATE_OBJECTS = { prefixOf: chainsPrefix, unlisted: unlistedLinks };

/** A chain none of whose objects can say whose it is may well be listed, and is passed over. */
async function unlistedLinks(
  { records }: LogContext,
  objects: readonly StoredObject[],
  store: ObjectStore,
): Promise<(StoredObject & { partitionKey: undefined })[]> {
  const folderOf = ({ key }: StoredObject): string | undefined => placeOfLink(key)?.folder;
  const unlisted = await pLimit(CHAINS_AT_ONCE).map(new Set(objects.map(folderOf)), async (folder) => {
    const links = objects.filter((object) => folderOf(object) === folder);
    if (folder === undefined) return links;
    const keys = links.map(({ key }) => key);
    const listPath = await listPathOf(store, keys);
    if (listPath === undefined) return [];
    const list = await records.getLatest(listRecord, listPath);
    const chain = list?.value.chains?.find((each) => each.folder === folder);
    return links.filter(({ key }) => !chain || (placeOfLink(key)?.number ?? 0) > storedCountOf(chain));
  });
  return unlisted.flat().map((object) => ({ ...object, partitionKey: undefined }));
}
