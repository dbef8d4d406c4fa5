import { encodeRecordBatch } from '@varve/protocol/kafka';
import { sleep } from '@varve/runtime';
import type { KafkaClient } from './kafka-client.ts';

/** Makes one topic after another, and deletes each while a write to it is under way. Nothing of them may be left. */
export async function usePassingTopics(client: KafkaClient, durationMs: number): Promise<void> {
  const { dice, simulation } = client.world;
  const endsAt = simulation.clock.monotonic() + durationMs;
  for (let number = 0; simulation.clock.monotonic() < endsAt; number++) {
    const name = `passing-${number}`;
    for (let left = dice.whole(1, 4); left > 0; left--) await write(client, name);
    const last = write(client, name);
    await sleep(client.process.clock, dice.spread(1, 300));
    while (!(await remove(client, name))) await client.pause();
    await last;
    await sleep(client.process.clock, dice.between(0, durationMs / 2));
  }
}

async function write(client: KafkaClient, name: string): Promise<void> {
  const record = { offsetDelta: 0, timestamp: 1, key: null, value: Buffer.from(name), headers: [] };
  const topics = [{ name, partitions: [{ index: 0, records: encodeRecordBatch([record]) }] }];
  const [response] = await client.askLeader(name, 'produce', [{ acks: -1, timeoutMs: 30_000, topics }]);
  if (client.judge(response?.topics[0]?.partitions[0], 'policyViolation') !== 'none') await client.pause();
}

async function remove(client: KafkaClient, name: string): Promise<boolean> {
  const response = await client.askAnybody('deleteTopics', { topics: [{ name }], timeoutMs: 30_000 });
  return client.judge(response?.results[0], 'unknownTopicOrPartition') !== 'passing';
}
