import type { TopicInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { Field } from '../parts/field.tsx';
import { type Params, replaceWith } from '../route.ts';

export interface TabProps {
  readonly topic: TopicInfo;
  readonly params: Params;
}

/** The one that the address names, or else the first. Nothing for a topic with no partitions. */
export function chosenPartition({ topic, params }: TabProps): number | undefined {
  if (topic.partitions === 0) return undefined;
  const index = Number(params.partition);
  return Number.isInteger(index) && index >= 0 && index < topic.partitions ? index : 0;
}

export function PartitionPicker({ topic, params }: TabProps): VNode | null {
  if (topic.partitions === 0) return null;
  const choose = (partition: string): void => replaceWith('topic', { ...params, partition, from: undefined });
  return (
    <Field label="Partition">
      <select
        value={chosenPartition({ topic, params })}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {Array.from({ length: topic.partitions }, (_, partition) => (
          <option key={partition} value={partition}>
            {partition}
          </option>
        ))}
      </select>
    </Field>
  );
}
