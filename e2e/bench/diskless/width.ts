import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { createAdmin } from '@varve/client';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { metricOf } from '../cluster/store-stage.ts';
import { percentile, type Report } from '../scenario.ts';
import { producersOf } from './stage.ts';

/** The same for both widths. Each broker has a record for each of 1,000 partitions in every second object. */
const PACE = { requestsPerSecond: 200, partitionsPerRequest: 10, batchRecords: 1 };
/** It ends before any filing is due, so all that it counts is the write path's. */
const SECONDS = 15;
const NOISE = 1.1;

type Rates = Record<'uploadsPerSecond' | 'metadataWritesPerSecond' | 'p99Ms', number>;

export async function measureWidth(cluster: LocalCluster, report: Report): Promise<void> {
  const ratesAt = async (partitions: number): Promise<Rates> => {
    const topic = { name: `wide-${partitions}`, partitions };
    const producers = await producersOf(cluster, topic);
    const count = (): Promise<number[]> =>
      Promise.all([metricOf(cluster, 'varve_object_requests_total', /kind="put/), metadataWritesOf(cluster)]);
    const before = await count();
    const latencies = await Promise.all(
      producers.map((producer) => producer.produceSteadily({ ...PACE, seconds: SECONDS })),
    );
    const [uploadsPerSecond = 0, metadataWritesPerSecond = 0] = (await count()).map(
      (now, at) => (now - (before[at] ?? 0)) / SECONDS,
    );
    await Promise.all(producers.map((producer) => producer.close()));
    await createAdmin(cluster.httpUrl).topics.delete(topic.name, { force: true });
    return { uploadsPerSecond, metadataWritesPerSecond, p99Ms: percentile(latencies.flat(), 0.99) };
  };
  const [narrow, wide] = [await ratesAt(10), await ratesAt(1000)];
  report('diskless: 10 partitions', narrow);
  report('diskless: 1,000 partitions', wide, {
    'no more uploads': wide.uploadsPerSecond <= NOISE * narrow.uploadsPerSecond,
    'no more metadata writes': wide.metadataWritesPerSecond <= NOISE * narrow.metadataWritesPerSecond,
  });
}

/** ZooKeeper numbers every write that it takes, those that lose a race too. */
async function metadataWritesOf({ metadataUrl }: LocalCluster): Promise<number> {
  const { hostname: host, port } = new URL(metadataUrl);
  const socket = connect({ host, port: Number(port) });
  socket.write('srvr');
  const status = await text(socket);
  const [, zxid] = /^Zxid: (0x[0-9a-f]+)$/m.exec(status) ?? [];
  if (zxid === undefined) throw new Error(`ZooKeeper answered ${status}`);
  return Number(zxid);
}
