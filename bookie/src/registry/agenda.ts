import type { RecordType } from '@varve/metadata';
import { z } from 'zod';
import type { BookieId } from './bookie-records.ts';

const memberSchema = z.object({
  name: z.string(),
  incarnation: z.int().positive(),
  /** As last listed, for while it is down. */
  zone: z.string().optional(),
  address: z.object({ host: z.string(), port: z.int() }).optional(),
  /** It has been away for longer than the grace period. */
  overdue: z.boolean(),
  /** How far its decommission has come. A sealed bookie refuses every entry. */
  leaving: z.enum(['draining', 'sealed']).optional(),
  /** Set once no ledger names it. This stands in for its identity record, which is then gone. */
  retiredDiskId: z.string().optional(),
  /** Its disks may hold copies that neither a ledger nor a stray record accounts for. */
  hasLeftovers: z.boolean(),
});
export type Member = z.infer<typeof memberSchema>;

const causeSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['wiped', 'overdue', 'leaving']), name: z.string() }),
  /** Its journal was cut or damaged, which may have touched any ledger below the horizon (D5). */
  z.object({ kind: z.literal('doubt'), name: z.string(), horizon: z.int() }),
  z.object({ kind: z.literal('zone'), name: z.string() }),
]);
export type SweepCause = z.infer<typeof causeSchema>;

/** A pass over all ledgers that is owed, to request the repair of those that its cause concerns. */
const sweepSchema = z.object({ serial: z.int(), cause: causeSchema });

const agendaSchema = z.object({
  members: z.array(memberSchema),
  /** Those with a writable bookie. */
  zones: z.array(z.string()),
  sweeps: z.array(sweepSchema),
  lastSerial: z.int(),
});
export type Agenda = z.infer<typeof agendaSchema>;

/**
 * What the cluster has decided about its bookies, and the work that follows from it. It is one record, so that
 * a decision and its sweep are one write, and whoever acts on the decisions can check them all in one step.
 */
export const agendaRecord: RecordType<Agenda> = { name: 'repair agenda', format: 1, schema: agendaSchema };

export const AGENDA_PATH = '/repair-agenda';

export const EMPTY_AGENDA: Agenda = { members: [], zones: [], sweeps: [], lastSerial: 0 };

export function memberOf(agenda: Agenda, name: string): Member | undefined {
  return agenda.members.find((member) => member.name === name);
}

/** Whether two of these bookies share a zone, while a zone with a writable bookie has none of them. */
export function passesOverZone(agenda: Agenda, ensemble: readonly BookieId[]): boolean {
  const zones = new Set(ensemble.map(({ name }) => memberOf(agenda, name)?.zone));
  return zones.size < ensemble.length && agenda.zones.some((zone) => !zones.has(zone));
}

export function withMember(agenda: Agenda, member: Member): Agenda {
  const index = agenda.members.findIndex(({ name }) => name === member.name);
  return { ...agenda, members: index < 0 ? [...agenda.members, member] : agenda.members.with(index, member) };
}

/** It takes the place of a sweep for the same cause, whose pass may be half over. */
export function withSweep(agenda: Agenda, cause: SweepCause): Agenda {
  const others = agenda.sweeps.filter(
    ({ cause: { kind, name } }) => kind !== cause.kind || name !== cause.name,
  );
  const serial = agenda.lastSerial + 1;
  return { ...agenda, sweeps: [...others, { serial, cause }], lastSerial: serial };
}
