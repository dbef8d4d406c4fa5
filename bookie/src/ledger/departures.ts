import { type Change, change, type Records } from '@varve/metadata';
import { AGENDA_PATH, type Agenda, agendaRecord, EMPTY_AGENDA, type Member } from '../registry/agenda.ts';

/**
 * The bookies that are being decommissioned, or have been. A listing says so too, but a commit may land long after
 * its bookies were picked, and then name one whose last scan is over and whose disks are gone.
 */
export interface Departures {
  /** By name. */
  readonly leavers: ReadonlyMap<string, Member>;
  /** The record that says so. */
  readonly agenda: Agenda;
  /** Makes a commit fail, at `AGENDA_PATH`, unless this is still so. */
  readonly guard: readonly Change[];
}

export async function readDepartures(records: Records): Promise<Departures> {
  const stored = await records.get(agendaRecord, AGENDA_PATH);
  const agenda = stored?.value ?? EMPTY_AGENDA;
  const leavers = agenda.members.filter(({ leaving }) => leaving);
  return {
    leavers: new Map(leavers.map((member) => [member.name, member])),
    agenda,
    guard: stored ? [change.check(AGENDA_PATH, stored.version)] : [],
  };
}
