import { createAdmin } from '@varve/client';
import { S3Server } from '@varve/testing';
import { expect, onTestFinished, test } from 'vitest';
import { Stage } from './stage.ts';

test('with no bookie, a Kafka group and a Shared subscription keep their places when every broker is killed', async () => {
  const s3 = await S3Server.start();
  onTestFinished(() => s3.stop());
  const broker = { args: ['--object-store', `s3://${s3.bucket}`], env: s3.environment(s3.port) };
  const stage = await Stage.start({ brokers: 2, bookies: 0, broker });
  const { cluster, traffic } = stage;
  await createAdmin(cluster.httpUrl).topics.create('t', { settings: { 'storage.class': 'diskless' } });

  for (const isLast of [false, true]) {
    const consumers = ['Shared', 'consumer'].map((type) => traffic.consume('t', { type }));
    await Promise.all(['kafka', 'pulsar'].map((protocol) => traffic.publish('t', 20, { protocol })));
    await Promise.all(consumers.map((consumer) => consumer.reach('acked', 40)));
    await stage.expectSound();
    await Promise.all(consumers.map((consumer) => consumer.stop()));
    expect(consumers.map((consumer) => consumer.count('received'))).toEqual([40, 40]);
    if (isLast) break;
    await Promise.all(cluster.brokers.map((each) => each.kill()));
    await Promise.all(cluster.brokers.map((each) => each.start()));
  }
  const { findings } = await (await cluster.call('GET', '/api/v1/doctor')).json();
  expect(findings.filter(({ severity }) => severity === 'critical')).toEqual([]);
});
