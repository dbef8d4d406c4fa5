import { sleep } from '@varve/runtime';
import type { Client } from '../cluster/cluster.ts';
import type { World } from '../world.ts';
import { type BundlePlan, claimBundle, type PartitionPlan, seizeBundle } from './bundle.ts';
import type { CheckedPartition } from './checked-partition.ts';
import { Dropped, Tenure } from './tenure.ts';
import { Traffic } from './traffic.ts';

/** What the owners, who know nothing of each other, have in common. */
export interface Succession {
  readonly plan: BundlePlan;
  /** Only for counting: no owner acts on it. */
  latestEpoch: number;
}

/** A broker that takes the bundle, and works its partitions until it is asked to leave or finds that it must. */
export class Owner {
  private leaving = false;

  constructor(
    private readonly world: World,
    private readonly succession: Succession,
  ) {}

  leave(): void {
    this.leaving = true;
  }

  async run(client: Client): Promise<void> {
    let epoch: number | undefined = await seizeBundle(client.records);
    while (epoch !== undefined && !this.leaving) {
      this.succession.latestEpoch = Math.max(this.succession.latestEpoch, epoch);
      await this.serve(new Tenure(this.world, client, this.succession.plan, epoch));
      await sleep(client.process.clock, this.world.dice.spread(20, 300));
      // A new epoch voids whatever the failed tenure still has on its way to the metadata store.
      if (!this.leaving) epoch = await claimBundle(client.records, epoch);
    }
  }

  private async serve(tenure: Tenure): Promise<void> {
    if (!(await tenure.open())) return;
    await Promise.all(this.succession.plan.partitions.map((plan) => this.keepBusy(tenure, plan)));
    try {
      await tenure.close();
      this.world.coverage.count('bundle handed over cleanly');
    } catch (error) {
      tenure.excuse(error);
    }
  }

  /** Unlike a real broker, it loads a failed partition again without asking whether it is still the owner. */
  private async keepBusy(tenure: Tenure, plan: PartitionPlan): Promise<void> {
    while (!this.leaving && !tenure.failed) {
      await tenure
        .using(plan, (partition) => this.work(partition))
        .catch((error: unknown) => tenure.excuse(error));
      await sleep(tenure.client.process.clock, this.world.dice.spread(5, 600));
    }
  }

  private async work(checked: CheckedPartition): Promise<void> {
    const { dice, coverage } = this.world;
    const { epoch, client } = checked.tenure;
    const { clock } = client.process;
    const untilMs = clock.monotonic() + dice.spread(200, 8000);
    const drop = (): void => {
      coverage.count('partition dropped');
      checked.partition.stop(new Dropped('DROPPED', 'its owner has dropped it'));
    };
    const dropping = dice.chance(0.3) ? clock.after(dice.spread(20, 3000), drop) : undefined;
    const goOn = (): boolean => !this.leaving && clock.monotonic() < untilMs;
    const acknowledged = (): void => {
      if (epoch < this.succession.latestEpoch) coverage.count('deposed owner appended');
    };
    await new Traffic(checked, goOn, acknowledged).run();
    dropping?.cancel();
  }
}
