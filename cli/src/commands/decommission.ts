import {
  bookieStatus,
  cancelDecommission,
  decommissionBookie,
  type RepairState,
} from '@varve/bookie/cluster';
import { Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { hasCode, SetupError } from '@varve/runtime';
import { createLogger, createRuntime } from '@varve/runtime/real';
import type { DecommissionConfig } from '../config/bookie-options.ts';
import { openControlPlane } from '../control-plane.ts';
import { impatient } from '../ledger/impatient-store.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const OUTAGE_PATIENCE_MS = 60_000;

/** Moves every ledger off a bookie and takes it out of the cluster, or calls that off. */
export async function decommission(name: string, { metadata, cancel }: DecommissionConfig): Promise<void> {
  const runtime = createRuntime({ logger: createLogger({ level: 'error' }) });
  const silence = `no answer from ${metadata}`;
  const store = impatient(runtime.clock, openZooKeeperStore(runtime, metadata), OUTAGE_PATIENCE_MS, silence);
  const records = new Records(runtime, store);
  const giveUp = runtime.clock.after(CONNECT_TIMEOUT_MS, () => void store.close());
  try {
    await records.sync();
    giveUp.cancel();
    if (cancel) {
      await cancelDecommission(records, name);
      say(`Bookie ${name} is not draining`);
      return;
    }
    const rpc = openControlPlane();
    let lastLine = '';
    const progress = async (ledgersLeft: number): Promise<void> => {
      const line = describeProgress(name, ledgersLeft, (await bookieStatus(records, rpc)).repair);
      if (line !== lastLine) say(line);
      lastLine = line;
    };
    await decommissionBookie({ runtime, records, rpc }, name, { progress });
    say(`Bookie ${name} is decommissioned: no ledger names it, and it can be stopped`);
  } catch (cause) {
    if (!hasCode(cause, 'METADATA_CLOSED')) throw cause;
    throw new SetupError(silence, 'check --metadata and run this again, which goes on where it stopped', {
      cause,
    });
  } finally {
    giveUp.cancel();
    await store.close();
  }
}

function describeProgress(name: string, ledgersLeft: number, { holdups }: RepairState): string {
  const reasons = holdups
    .filter(({ obstacle }) => obstacle !== 'queued')
    .map(({ ledgers, reason }) => `; repair of ${ledgers} waits, as ${reason}`);
  return `Draining ${name}: ${ledgersLeft} ${ledgersLeft === 1 ? 'ledger' : 'ledgers'} left${reasons.join('')}`;
}

function say(line: string): void {
  process.stdout.write(`${line}\n`);
}
