import { ConflictError, type Versioned } from '@varve/metadata';
import type { LedgerRecord } from '../ledger/ledger-record.ts';
import { AGENDA_PATH } from '../registry/agenda.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { repairRequestFolder } from '../registry/repair-requests.ts';
import { Copier, type Shortfall } from './copier.ts';
import { OBSTACLE_NAMES, type Obstacle } from './obstacles.ts';
import type { RepairContext } from './repair-context.ts';
import type { Condition, Roster } from './roster.ts';
import { type Span, spanOf } from './span.ts';
import { pickSpare, zoneMoveOf } from './spares.ts';
import { type Finding, inspect } from './survey.ts';
import { Swap } from './swap.ts';

type Remedy = 'none' | 'wait' | 'fill' | 'replace';

function remedyFor(condition: Condition, finding: Finding): Remedy {
  if (condition === 'gone' || condition === 'leaving' || condition === 'overdue') return 'replace';
  if (finding === 'whole') return 'none';
  if (finding === 'silent' || condition === 'away') return 'wait';
  return finding === 'void' || condition === 'full' ? 'replace' : 'fill';
}

/**
 * A member is let go only when the spare has all that it may give (L4), which for one that is gone is nothing.
 * But disks that are gone may still exist, and when entries are lost the record alone says where they were.
 */
function mayLetGo({ lost, unreachable, isCutShort }: Shortfall, isGone: boolean): boolean {
  if (isCutShort) return false;
  return isGone ? lost === 0 : unreachable === 0;
}

/** One attempt on one ledger. It does all that can be done now, and notes what is in the way of the rest. */
export class LedgerMender {
  /** The last fragment needs another ensemble, which it can have once the ledger is closed (L9). */
  wantsClosing = false;
  private readonly obstacles = new Set<Obstacle>();

  /** @param mark the last confirmed entry, if the ledger is not closed */
  constructor(
    private readonly context: RepairContext,
    private readonly roster: Roster,
    private readonly ledgerId: number,
    public known: Versioned<LedgerRecord>,
    private readonly mark: number,
  ) {}

  /** The gravest so far. */
  get obstacle(): Obstacle | undefined {
    return OBSTACLE_NAMES.find((obstacle) => this.obstacles.has(obstacle));
  }

  /** Gives every entry its full number of copies. */
  async restoreCopies(): Promise<void> {
    for (const fragment of this.known.value.fragments.keys()) {
      const span = this.span(fragment);
      const findings = await inspect(this.context, span);
      for (const [position, member] of span.ensemble.entries()) {
        const remedy = remedyFor(this.roster.conditionOf(member), findings[position] ?? 'silent');
        if (remedy === 'wait') this.obstacles.add('bookie-away');
        if (remedy === 'fill') this.note(await this.copy(this.span(fragment), position, member));
        if (remedy === 'replace') await this.replace(this.span(fragment), position, member);
      }
    }
  }

  /** Moves copies into zones that have none. It is never worth fencing a writer for. */
  async spreadOverZones(): Promise<void> {
    for (const fragment of this.known.value.fragments.keys()) {
      while (this.obstacles.size === 0) {
        const span = this.span(fragment);
        const move = zoneMoveOf(this.roster, span.ensemble, span.writeQuorum);
        if (!move) break;
        const spare = await pickSpare(this.context, this.roster, span, move.position, move.candidates);
        // The zone is listed as writable, so no later sweep would bring the ledger up again.
        if (!spare) this.obstacles.add('bookie-away');
        else if (span.isLive) this.obstacles.add('writer-busy');
        else await this.copyAndSwap(span, move.position, spare, false);
      }
    }
  }

  private span(fragment: number): Span {
    return spanOf(this.ledgerId, this.known.value, fragment, this.mark);
  }

  private async replace(span: Span, position: number, member: BookieId): Promise<void> {
    const spare = await pickSpare(this.context, this.roster, span, position);
    if (!spare) {
      this.obstacles.add('no-spare');
    } else if (span.isLive) {
      this.obstacles.add('writer-busy');
      this.wantsClosing = true;
    } else {
      await this.copyAndSwap(span, position, spare, this.roster.conditionOf(member) === 'gone');
    }
  }

  private async copyAndSwap(span: Span, position: number, spare: BookieId, isGone: boolean): Promise<void> {
    const { records, runtime, control } = this.context;
    const swap = new Swap(records, this.known, span, position, spare);
    await swap.declare();
    if (!(await control.reopen(this.roster, spare, span.ledgerId))) {
      this.obstacles.add('bookie-away');
      return;
    }
    const shortfall = await this.copy(span, position, spare);
    this.note(shortfall);
    if (!mayLetGo(shortfall, isGone)) return;
    this.known = await swap.commit(this.roster);
    const { ledgerId, first, ensemble } = span;
    const moved = { ledgerId, firstEntryId: first, from: ensemble[position]?.name, to: spare.name };
    runtime.logger.info(moved, "moved a fragment's copy to another bookie");
  }

  /** A long copy ends early, as a lost race, when it has fallen to another bookie or may no longer be called for. */
  private copy(span: Span, position: number, receiver: BookieId): Promise<Shortfall> {
    const { lookout } = this.context;
    const checkWanted = (): void => {
      const isCurrent = lookout.roster.agendaVersion === this.roster.agendaVersion;
      if (!isCurrent || !lookout.isMine(repairRequestFolder(this.ledgerId)))
        throw new ConflictError(AGENDA_PATH);
    };
    return new Copier(this.context, span, position, receiver, checkWanted).copy();
  }

  private note({ lost, unreachable, isCutShort }: Shortfall): void {
    if (lost > 0) this.obstacles.add('lost-entries');
    if (unreachable > 0 || isCutShort) this.obstacles.add('bookie-away');
  }
}
