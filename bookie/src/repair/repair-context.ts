import type { ControlClients } from '../control/control-clients.ts';
import type { LedgerContext } from '../ledger/ledger-context.ts';
import type { Lookout } from './lookout.ts';
import type { Shift } from './shift.ts';
import type { Throttle } from './throttle.ts';
import type { RepairTuning } from './tuning.ts';

/** What the parts of repair in one bookie work with. */
export interface RepairContext extends LedgerContext {
  readonly tuning: RepairTuning;
  readonly shift: Shift;
  readonly lookout: Lookout;
  readonly control: ControlClients;
  readonly throttle: Throttle;
}
