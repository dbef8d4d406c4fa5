import type { Records } from '@varve/metadata';
import type { Address, Rpc } from '@varve/runtime';
import { type Bookies, isSameBookie, type RunningBookie } from '../ledger/bookies.ts';
import { memberOf } from '../registry/agenda.ts';
import { numbersUnder } from '../registry/ledger-scan.ts';
import { repairRequestFolders } from '../registry/repair-requests.ts';
import { type Holdup, OBSTACLE_NAMES, OBSTACLES, obstacleShown } from '../repair/obstacles.ts';
import type { RepairPause } from '../repair/pause.ts';
import { reconcile } from '../repair/reconcile.ts';
import { type KnownBookie, Roster } from '../repair/roster.ts';
import { describeCause } from '../repair/sweeper.ts';
import type { BookieReport } from './bookie-control.ts';
import { reportOf } from './control-clients.ts';

export const STATUS_TIMEOUT_MS = 2000;

export interface BookieState {
  readonly name: string;
  readonly incarnation: number;
  readonly zone: string | undefined;
  readonly address: Address | undefined;
  /** `down` is for one that does not answer, whatever else is true of it. */
  readonly state: 'writable' | 'full' | 'draining' | 'down';
  /** Whether it is being decommissioned. */
  readonly leaving: boolean;
  readonly usedBytes: number | undefined;
  readonly freeBytes: number | undefined;
}

export interface RepairState {
  /** No ledger waits, no sweep is owed, no damage is unreported, and no bookie is within its grace period. */
  readonly idle: boolean;
  /** Set while an operator has it paused. */
  readonly pause?: RepairPause | undefined;
  readonly waitingLedgers: number;
  readonly holdups: readonly (Holdup & { readonly reason: string })[];
  /** What has happened that the ledgers are yet to be examined for. */
  readonly unexamined: readonly string[];
  /** The bookies that are down, and not yet given up on. */
  readonly awaited: readonly string[];
  /** By the running bookies, since each started. */
  readonly copiedBytes: number;
  /** Up to a hundred from each bookie's share. */
  readonly ledgersWithLostEntries: readonly number[];
}

export interface BookieStatus {
  readonly bookies: readonly BookieState[];
  readonly repair: RepairState;
}

/**
 * Waits for the bookies no longer than `timeoutMs`, and for metadata as long as `records` does. Trouble passes
 * from a bookie to the agenda and from there to requests, so reading in that order misses none on its way.
 */
export async function bookieStatus(
  records: Records,
  rpc: Rpc,
  timeoutMs = STATUS_TIMEOUT_MS,
): Promise<BookieStatus> {
  const asked = (await Roster.read(records)).bookies;
  const answers = await Promise.all(asked.map((bookie) => reportOf(rpc, bookie, timeoutMs)));
  const reports = answers.filter((report) => report !== undefined);
  const roster = await Roster.read(records);
  const folders = await Promise.all(repairRequestFolders().map((folder) => numbersUnder(records, folder)));

  const bookies = roster.bookies.map((bookie) => stateOf(roster, bookie, reports));
  const awaited = bookies.filter((bookie) => bookie.state === 'down' && !roster.isWrittenOff(bookie));
  const unexamined = reconcile(roster).sweeps.map(({ cause }) => describeCause(cause));
  const waitingLedgers = sumOf(folders, ({ length }) => length) + sumOf(reports, (r) => r.unreportedLedgers);
  const holdups = holdupsOf(reports, waitingLedgers, roster.pause !== undefined);
  const repair = {
    idle: waitingLedgers === 0 && unexamined.length === 0 && awaited.length === 0,
    pause: roster.pause,
    waitingLedgers,
    holdups,
    unexamined,
    awaited: awaited.map(({ name }) => name),
    copiedBytes: sumOf(reports, ({ copiedBytes }) => copiedBytes),
    ledgersWithLostEntries: holdups.find(({ obstacle }) => obstacle === 'lost-entries')?.ledgerIds ?? [],
  };
  return { bookies, repair };
}

/** For while metadata is away: asks the bookies that a client last heard of, where it last heard that they were. */
export function lastKnownBookies({ listed, unlisted }: Bookies, rpc: Rpc): Promise<BookieState[]> {
  const ask = async ({ id, ...listing }: RunningBookie): Promise<BookieState> => {
    const { zone, address, readOnly } = listing;
    const report = await reportOf(rpc, { id, listing: { ...listing, ...id } }, STATUS_TIMEOUT_MS);
    const known = { ...id, zone, address, leaving: readOnly === 'draining' };
    if (!report) return { ...known, state: 'down', usedBytes: undefined, freeBytes: undefined };
    const { usedBytes, freeBytes } = report;
    // A bookie that has turned full since has had no way to change its listing.
    const state = readOnly ?? (freeBytes === 0 ? 'full' : 'writable');
    return { ...known, state, usedBytes, freeBytes };
  };
  return Promise.all([...listed, ...unlisted].map(ask));
}

function stateOf(
  roster: Roster,
  { id, listing }: KnownBookie,
  reports: readonly BookieReport[],
): BookieState {
  const report = reports.find(({ bookie }) => isSameBookie(bookie, id));
  const member = memberOf(roster.agenda, id.name);
  const leaving = member?.leaving !== undefined;
  const running = leaving ? 'draining' : (listing?.readOnly ?? 'writable');
  const { zone, address } = listing ?? member ?? {};
  const state = report && listing ? running : 'down';
  return { ...id, zone, address, state, leaving, usedBytes: report?.usedBytes, freeBytes: report?.freeBytes };
}

/** A request that no bookie gives a reason for is queued. */
function holdupsOf(
  reports: readonly BookieReport[],
  waitingLedgers: number,
  isPaused: boolean,
): RepairState['holdups'] {
  if (waitingLedgers === 0) return [];
  const byDefault = obstacleShown('queued', isPaused);
  const reported = reports
    .flatMap(({ holdups }) => holdups)
    .filter(({ obstacle }) => obstacleShown(obstacle, isPaused) !== byDefault);
  const queued = waitingLedgers - sumOf(reported, ({ ledgers }) => ledgers);
  const holdups = OBSTACLE_NAMES.map((obstacle) => {
    const alike = reported.filter((holdup) => holdup.obstacle === obstacle);
    const ledgers = obstacle === byDefault ? queued : sumOf(alike, (holdup) => holdup.ledgers);
    const ledgerIds = alike.flatMap((holdup) => holdup.ledgerIds).sort((a, b) => a - b);
    return { obstacle, reason: OBSTACLES[obstacle], ledgers, ledgerIds };
  });
  return holdups.filter(({ ledgers }) => ledgers > 0);
}

function sumOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}
