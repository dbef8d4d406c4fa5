import { parseTopicName } from '@varve/broker';
import type { SimulatedBucket } from '@varve/runtime/simulated';
import type { Path } from '../../coverage.ts';
import type { Fault, FaultSchedule } from '../../faults/fault-schedule.ts';
import type { Topic } from '../clients/topic.ts';
import type { Deployment } from '../deployment.ts';

type Condition = Partial<Pick<SimulatedBucket, 'isDown' | 'failureRate' | 'latencyMs'>>;

export function objectFaults(
  deployment: Deployment,
  schedule: FaultSchedule,
  topics: readonly Pick<Topic, 'name'>[],
): Fault[] {
  const { bucket, world } = deployment;
  const { dice, coverage } = world;
  const strike = (fault: Path, ill: Condition, well: Condition): void => {
    deployment.note(fault, ill);
    Object.assign(bucket, ill);
    schedule.cureLater(() => Object.assign(bucket, well));
  };
  const { latencyMs } = bucket;
  bucket.failureRate = dice.pick([0, 0.1, 0.3]);
  schedule.cureLater(() => Object.assign(bucket, { failureRate: 0 }), deployment.plan.durationMs);

  const { diskless } = deployment.plan;
  const classes = diskless
    ? (['ledger', 'tiered', 'diskless', 'diskless'] as const)
    : (['ledger', 'tiered', 'tiered'] as const);
  const changeClass = (): void => {
    const { role: broker, process } = dice.pick(deployment.brokers);
    if (!broker || process.paused) return;
    const scope = { level: 'topic', name: parseTopicName(dice.pick(topics).name) } as const;
    broker.admin.settings.change(scope, { 'storage.class': dice.pick(classes) }).then(
      () => coverage.count('storage class changed'),
      (err: unknown) => process.logger.warn({ err }, 'could not change a storage class'),
    );
  };

  return [
    () => strike('object store down', { isDown: true }, { isDown: false }),
    () => strike('object store flaky', { failureRate: dice.pick([0.5, 0.8]) }, { failureRate: 0 }),
    () => strike('object store slow', { latencyMs: dice.spread(50, 2000) }, { latencyMs }),
    ...Array<Fault>(diskless ? 8 : 2).fill(changeClass),
  ];
}
