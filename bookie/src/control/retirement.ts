import { ConflictError, change, type Records } from '@varve/metadata';
import { AGENDA_PATH, agendaRecord, type Member, memberOf } from '../registry/agenda.ts';
import { identityPath, identityRecord } from '../registry/bookie-records.ts';
import { deletionFolders } from '../registry/deletion-records.ts';
import { pagesOf } from '../registry/ledger-scan.ts';
import { strayFolders } from '../registry/stray-records.ts';
import type { Roster } from '../repair/roster.ts';

/** The agenda must fit in a node. The disks of a bookie that it has forgotten have to be emptied to rejoin. */
const MAX_RETIRED = 1000;

/** Moves a bookie's identity into the agenda, where placement does not look. Rejects if that has changed. */
export async function retire(records: Records, roster: Roster, member: Member): Promise<void> {
  const path = identityPath(member.name);
  const identity = await records.getLatest(identityRecord, path);
  if (!identity) throw new ConflictError(path);
  const { incarnation, diskId } = identity.value;
  const others = roster.agenda.members.filter(({ name }) => name !== member.name);
  const members = [
    ...others.filter(({ retiredDiskId }) => !retiredDiskId),
    ...others.filter(({ retiredDiskId }) => retiredDiskId).slice(1 - MAX_RETIRED),
    { ...member, incarnation, overdue: false, retiredDiskId: diskId, hasLeftovers: true },
  ];
  await records.commit([
    roster.amendment({ ...roster.agenda, members }),
    change.delete(path, identity.version),
  ]);
}

/** Removes the stray and deletion records of a retired bookie, and stops at once if it rejoins. */
export async function purgeRecordsOf(records: Records, name: string): Promise<void> {
  for (;;) {
    const agenda = await records.getLatest(agendaRecord, AGENDA_PATH);
    if (!agenda || !memberOf(agenda.value, name)?.retiredDiskId) return;
    const whileRetired = records.guardedBy(AGENDA_PATH, agenda.version);
    try {
      for (const folder of [...strayFolders(name), ...deletionFolders(name)])
        await empty(whileRetired, folder);
      return;
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
}

async function empty(records: Records, folder: string): Promise<void> {
  for (const page of pagesOf(await records.children(folder))) {
    const paths = page.map((child) => `${folder}/${child}`);
    const versions = await Promise.all(paths.map((path) => records.latestVersion(path)));
    await records.commit(paths.map((path, index) => change.delete(path, versions[index] ?? 0)));
  }
}
