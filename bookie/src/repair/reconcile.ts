import { type Agenda, type Member, memberOf, withMember, withSweep } from '../registry/agenda.ts';
import type { KnownBookie, Roster } from './roster.ts';

/**
 * The agenda as it should be, given the identities and listings that were read with it.
 * @param overdue the bookies that the caller has seen stay away for the whole grace period
 */
export function reconcile(roster: Roster, overdue: ReadonlySet<string> = new Set()): Agenda {
  let { agenda } = roster;
  for (const bookie of roster.bookies) agenda = noteBookie(agenda, bookie, overdue.has(bookie.id.name));

  const zones = [...new Set(roster.writable.flatMap(({ zone }) => zone ?? []))].sort();
  const appeared = zones.filter((zone) => !agenda.zones.includes(zone));
  if (zones.length > 1) for (const name of appeared) agenda = withSweep(agenda, { kind: 'zone', name });
  return { ...agenda, zones };
}

function noteBookie(agenda: Agenda, { id, listing }: KnownBookie, isOverdue: boolean): Agenda {
  const { name, incarnation } = id;
  const before: Member = memberOf(agenda, name) ?? {
    name,
    incarnation: 1,
    overdue: false,
    hasLeftovers: false,
  };
  const isWiped = incarnation > before.incarnation;
  const { zone, address } = listing ?? before;
  const overdue = !listing && !isWiped && (before.overdue || isOverdue);

  let noted = withMember(agenda, { ...before, incarnation, zone, address, overdue });
  if (isWiped) noted = withSweep(noted, { kind: 'wiped', name });
  if (overdue && !before.overdue) noted = withSweep(noted, { kind: 'overdue', name });
  return noted;
}
