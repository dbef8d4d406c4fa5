import { DiskFaults } from '../../faults/disk-faults.ts';
import { type Fault, FaultSchedule } from '../../faults/fault-schedule.ts';
import type { Applications } from '../clients/applications.ts';
import type { Topic } from '../clients/topic.ts';
import type { Deployment } from '../deployment.ts';
import { disklessFaults } from './diskless-faults.ts';
import { linkFaults } from './link-faults.ts';
import { objectFaults } from './object-faults.ts';
import { Operator } from './operator.ts';
import { processFaults } from './process-faults.ts';
import { spaceFaults } from './space-faults.ts';

/** Strikes every part of the cluster for a while, and then heals it. */
export class ClusterNemesis {
  readonly operator: Operator;
  private readonly schedule: FaultSchedule;
  private readonly disks: DiskFaults;

  constructor(
    private readonly deployment: Deployment,
    private readonly applications: Applications,
    private readonly topics: readonly Pick<Topic, 'name'>[] = applications.topics,
  ) {
    this.schedule = new FaultSchedule(deployment.world);
    this.disks = new DiskFaults(deployment.world, deployment.bookies);
    this.operator = new Operator(deployment, topics, this.disks.expendable);
  }

  get active(): boolean {
    return this.schedule.active;
  }

  async run(): Promise<void> {
    const { metadata, plan, world, bookies } = this.deployment;
    const { dice } = world;
    metadata.faults = { lostReplyRate: dice.pick([0, 0.05, 0.2]), staleReadRate: dice.pick([0, 0.3, 0.8]) };
    await this.schedule.run(this.repertoire(), plan.durationMs, plan.durationMs / dice.spread(6, 30));
    metadata.faults = { lostReplyRate: 0, staleReadRate: 0 };
    this.disks.heal();
    this.operator.makeUpNumbers();
    // Where nothing is ever deleted, a larger disk is the only way out of a full one.
    if (plan.deletesOnAck) return;
    for (const { machine } of bookies) machine.disk.capacityBytes = Number.POSITIVE_INFINITY;
  }

  private repertoire(): Fault[] {
    const { deployment, schedule, disks, applications } = this;
    const { dice } = deployment.world;
    return [
      () => disks.kill(),
      () => disks.powerOff(),
      () => disks.failSync(),
      () => disks.rot(),
      () => disks.rot(),
      () => this.slowDisk(),
      () => dice.pick([...applications.consumers, ...applications.readers]).reopen(),
      ...applications.members.map((member) => () => member.upset()),
      ...spaceFaults(deployment, schedule),
      ...processFaults(deployment, schedule),
      ...linkFaults(deployment, schedule, applications.hosts),
      ...this.operator.actions,
      ...(deployment.plan.hasObjectStore ? objectFaults(deployment, schedule, this.topics) : []),
      ...(deployment.plan.diskless ? disklessFaults(deployment, schedule, applications.topics) : []),
    ];
  }

  private slowDisk(): void {
    const { world, bookies } = this.deployment;
    const { disk } = world.dice.pick(bookies).machine;
    disk.extraLatencyMs = world.dice.spread(1, 100);
    this.schedule.cureLater(() => Object.assign(disk, { extraLatencyMs: 0 }));
  }
}
