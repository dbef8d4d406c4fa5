import type { Fault, FaultSchedule } from '../../faults/fault-schedule.ts';
import type { Deployment } from '../deployment.ts';
import type { Node } from '../nodes/node.ts';

const DAY_MS = 86_400_000;

/** Deaths, pauses and wrong clocks. Bookies' crashes are among the disk faults. */
export function processFaults(deployment: Deployment, schedule: FaultSchedule): Fault[] {
  const { dice } = deployment.world;

  function stayDownSometimes(node: Node): void {
    if (dice.chance(0.4)) schedule.cureLater(node.holdDown(), dice.spread(1000, 10_000));
  }

  function killBroker(): void {
    const broker = dice.pick(deployment.allBrokers);
    deployment.note('broker killed', { node: broker.name });
    stayDownSometimes(broker);
    broker.process.kill();
  }

  function powerOffBroker(): void {
    const broker = dice.pick(deployment.allBrokers);
    deployment.note('broker lost power', { node: broker.name });
    stayDownSometimes(broker);
    broker.machine.powerOff();
  }

  function loseBookie(): void {
    const bookie = dice.pick(deployment.bookies);
    schedule.cureLater(bookie.holdDown(), dice.spread(1000, 15_000));
    bookie.process.kill();
  }

  function pause(nodes: readonly Node[]): void {
    const { process } = dice.pick(nodes);
    if (process.paused) return;
    deployment.note('process paused');
    process.pause();
    schedule.cureLater(() => process.resume(), dice.spread(200, 10_000));
  }

  /** Retention and compaction's lag go by the time of day, so where the run waits for them, clocks are wrong by little. */
  function skewClock(): void {
    const { clock, host } = dice.pick(deployment.nodes).machine;
    const { deletesOnAck, diskless, compactor } = deployment.plan;
    // Any broker's clock can raise a diskless partition's append time, which never runs backwards.
    const waitsOnTime = deletesOnAck || (diskless && compactor);
    clock.offsetMs = dice.pick([-1, 1]) * dice.spread(10, waitsOnTime ? 10_000 : DAY_MS);
    clock.rate = dice.pick([1, dice.spread(0.5, 2), dice.spread(0.2, 5)]);
    deployment.note('clock skewed', { host, offsetMs: clock.offsetMs, rate: clock.rate });
    schedule.cureLater(() => Object.assign(clock, { offsetMs: 0, rate: 1 }), dice.spread(1000, 20_000));
  }

  return [
    killBroker,
    powerOffBroker,
    loseBookie,
    () => pause(deployment.allBrokers),
    () => pause(deployment.bookies),
    skewClock,
  ];
}
