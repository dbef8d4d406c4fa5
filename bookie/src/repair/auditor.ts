import { change, type RecordType } from '@varve/metadata';
import { z } from 'zod';
import { type ScannedLedger, scanLedgers } from '../registry/ledger-scan.ts';
import { requestRepair } from '../registry/repair-requests.ts';
import { Chore } from './chore.ts';
import { progressOf } from './progress.ts';
import type { RepairContext } from './repair-context.ts';
import { membersOf, spanOf } from './span.ts';
import { zoneMovesOf } from './spares.ts';
import { inspect } from './survey.ts';

const AUDIT_PATH = '/repair-audit';

const auditSchema = z.object({
  /** When the last audit ended, by the clock of the bookie that ended it. */
  endedAt: z.number(),
  /** Set during an audit, so that whoever takes it over goes on from here. */
  nextLedgerId: z.int().optional(),
});
type Audit = z.infer<typeof auditSchema>;
export const auditRecord: RecordType<Audit> = {
  name: 'audit',
  format: 1,
  schema: auditSchema,
};

/** The safety net: slowly compares every ledger with what its bookies hold, for the faults that nobody reported. */
export class Auditor {
  constructor(private readonly context: RepairContext) {
    const { shift, lookout, tuning } = context;
    const chore = new Chore(shift, 'audit the ledgers', tuning.retryMs, () => this.auditIfDue());
    shift.keep(lookout.watch(chore.wake));
    chore.wake();
  }

  private async auditIfDue(): Promise<number | undefined> {
    const { records, runtime, lookout, tuning } = this.context;
    if (!lookout.isMine('audit')) return undefined;
    await records.sync();
    const stored = await records.getOrCreate<Audit>(auditRecord, AUDIT_PATH, () => ({
      endedAt: runtime.clock.now(),
    }));
    const { endedAt, nextLedgerId } = stored.value;
    // A clock that is far behind the last auditor's must not put the audit off.
    const leftMs = tuning.auditIntervalMs - Math.abs(runtime.clock.now() - endedAt);
    if (nextLedgerId === undefined && leftMs >= 1) return leftMs;

    let { version } = stored;
    for await (const page of scanLedgers(records, nextLedgerId)) {
      for (const scanned of page) await this.audit(scanned);
      const last = page.at(-1);
      if (!last) continue;
      const progress = { endedAt, nextLedgerId: last.ledgerId + 1 };
      await records.commit([change.put(auditRecord, AUDIT_PATH, progress, version++)]);
      if (!lookout.isMine('audit')) return undefined;
    }
    await records.commit([change.put(auditRecord, AUDIT_PATH, { endedAt: runtime.clock.now() }, version)]);
    return tuning.auditIntervalMs;
  }

  private async audit(scanned: ScannedLedger): Promise<void> {
    const { records, shift, tuning } = this.context;
    await shift.sleep(1000 / tuning.auditLedgersPerSecond);
    if (await this.isAmiss(scanned))
      await requestRepair(records, scanned.ledgerId, 'the audit found it wanting');
  }

  /** A silent bookie is left to the grace period, or to the next audit. */
  private async isAmiss({ ledgerId, ledger }: ScannedLedger): Promise<boolean> {
    const { context } = this;
    const { roster } = context.lookout;
    if (!ledger || membersOf(ledger).some((member) => roster.isWrittenOff(member))) return true;
    if (ledger.state === 'closed' && zoneMovesOf(roster, ledger).length > 0) return true;
    const { mark, writer } = await progressOf(context, ledgerId, ledger);
    if (writer === 'stalled') return true;
    for (const fragment of ledger.fragments.keys()) {
      const findings = await inspect(context, spanOf(ledgerId, ledger, fragment, mark));
      if (findings.includes('lacking') || findings.includes('void')) return true;
    }
    return false;
  }
}
