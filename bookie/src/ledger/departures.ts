import { type Change, change, type Records } from '@varve/metadata';
import { AGENDA_PATH, agendaRecord, type Member } from '../registry/agenda.ts';

/**
 * The bookies that are being decommissioned, or have been. A listing says so too, but a commit may land long after
 * its bookies were picked, and then name one whose last scan is over and whose disks are gone.
 */
export interface Departures {
  /** By name. */
  readonly leavers: ReadonlyMap<string, Member>;
  /** Makes a commit fail, at `AGENDA_PATH`, unless this is still so. */
  readonly guard: readonly Change[];
}

export async function readDepartures(records: Records): Promise<Departures> {
  const agenda = await records.get(agendaRecord, AGENDA_PATH);
  const leavers = agenda?.value.members.filter(({ leaving }) => leaving) ?? [];
  return {
    leavers: new Map(leavers.map((member) => [member.name, member])),
    guard: agenda ? [change.check(AGENDA_PATH, agenda.version)] : [],
  };
}
