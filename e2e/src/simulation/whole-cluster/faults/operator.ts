import { decommissionBookie } from '@varve/bookie/cluster';
import { parseTopicName } from '@varve/broker';
import { hasCode } from '@varve/runtime';
import { simulatedRpc } from '@varve/runtime/simulated';
import type { DiskHost } from '../../faults/bit-rot.ts';
import type { Fault } from '../../faults/fault-schedule.ts';
import type { World } from '../../world.ts';
import type { Topic } from '../clients/topic.ts';
import type { Deployment } from '../deployment.ts';
import type { BookieNode } from '../nodes/bookie-node.ts';

const MOST_BROKERS = 4;
const MOST_BOOKIES = 6;

/** Does what the manual allows, at the worst of times. */
export class Operator {
  /** The one decommission of the run, once it has begun. */
  decommission: Promise<void> | undefined;
  private readonly world: World;
  private readonly unwiped: DiskHost[];

  /** @param expendable the bookies whose disks may be replaced, once each */
  constructor(
    private readonly deployment: Deployment,
    private readonly topics: readonly Topic[],
    expendable: readonly DiskHost[],
  ) {
    this.world = deployment.world;
    this.unwiped = [...expendable];
  }

  get actions(): Fault[] {
    const { deployment } = this;
    const { dice, coverage } = this.world;
    return [
      () => this.unload(),
      () => dice.pick(deployment.allBrokers).stopCleanly(() => coverage.count('broker stopped cleanly')),
      () => dice.pick(deployment.bookies).stopCleanly(() => coverage.count('bookie stopped cleanly')),
      () => (dice.chance(0.5) ? this.addBroker() : this.addBookie()),
      () => this.wipe(),
      () => {
        this.decommission ??= this.retire(dice.pick(deployment.bookies));
      },
    ];
  }

  addBookie(): void {
    if (this.deployment.bookies.length >= MOST_BOOKIES) return;
    this.world.coverage.count('bookie added');
    this.deployment.addBookie();
  }

  private addBroker(): void {
    if (this.deployment.brokers.length >= MOST_BROKERS) return;
    this.world.coverage.count('broker added');
    this.deployment.addBroker();
  }

  private unload(): void {
    const { dice, coverage } = this.world;
    const { role: broker, process } = dice.pick(this.deployment.brokers);
    if (!broker || process.paused) return;
    const destination = dice.chance(0.5) ? dice.pick(this.deployment.brokers).url : undefined;
    broker.unloader.unloadTopic(parseTopicName(dice.pick(this.topics).name), destination).then(
      () => coverage.count('topic unloaded'),
      // Among faults it may well be refused, and the front end would log the cause.
      (err: unknown) => process.logger.warn({ err }, 'could not unload a topic'),
    );
  }

  private wipe(): void {
    const machine = this.unwiped.pop()?.machine;
    if (!machine) return;
    this.world.coverage.count('bookie wiped');
    machine.powerOff();
    machine.disk.wipe('/data');
    machine.disk.wipe('/journal');
  }

  private async retire(bookie: BookieNode): Promise<void> {
    const { coverage } = this.world;
    const { runtime, records } = this.deployment.console;
    try {
      await decommissionBookie({ runtime, records, rpc: simulatedRpc(runtime) }, bookie.name, {
        pollMs: 300,
      });
    } catch (error) {
      // One that restarts just as it is retired has rejoined.
      if (!hasCode(error, 'TOO_FEW_BOOKIES', 'UNKNOWN_BOOKIE', 'NOT_DRAINING')) throw error;
      coverage.count('decommission refused');
      this.decommission = undefined;
      return;
    }
    coverage.count('bookie decommissioned');
    if ((await records.latestVersion(`/bookies/identities/${bookie.name}`)) === undefined) {
      this.deployment.remove(bookie);
    }
  }
}
