import { listAll, type StoredObject } from '@varve/runtime';
import { S3Store } from '@varve/runtime/s3';
import { eventually } from '@varve/testing';
import { TableTools } from '../../src/clients/table-tools.ts';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import type { StoreStage } from '../cluster/store-stage.ts';
import type { Report } from '../scenario.ts';
import { EventTopic } from './event-topic.ts';
import { ENCODINGS, type Encoding } from './events.ts';

const BATCHES = 400;

/** All that the bucket holds of a table, beside the same topic's objects before it was one and a table that Arrow writes. */
export async function measureSize(
  cluster: LocalCluster,
  { s3, options }: StoreStage,
  report: Report,
): Promise<void> {
  const client = {
    endpoint: `http://${s3.host}:${s3.port}`,
    region: 'us-east-1',
    credentials: s3.credentials,
  };
  const store = new S3Store({ bucket: s3.bucket, folder: '', client });
  const tools = await TableTools.start(s3.environment());
  const counted = new Set<string>();
  const uncounted = async (): Promise<StoredObject[]> => {
    const objects: StoredObject[] = [];
    for await (const object of listAll(store, ''))
      if (object.key.includes('/segments/') && !counted.has(object.key)) objects.push(object);
    return objects;
  };
  try {
    for (const [name, encoding] of Object.entries<Encoding>(ENCODINGS)) {
      const topic = await EventTopic.fill(cluster, name, encoding, Math.ceil(BATCHES * options.scale));
      const perRow = (bytes: number): number => bytes / topic.recordCount;
      const log = perRow(bytesOf(await uncounted()));
      await topic.convert();
      await eventually(
        async () => !(await uncounted()).some(({ key }) => key.endsWith('.seg')),
        'the row objects to go',
      );
      const objects = await uncounted();
      for (const { key } of objects) counted.add(key);
      const without = ['append_time', 'undecoded', ...(encoding.schema ? ['value'] : [])];
      const table = perRow(
        await tools.call('engines.separate_table_bytes', { url: cluster.httpUrl, table: name, without }),
      );
      const ratio = perRow(bytesOf(objects)) / (log + table);
      const most = name === 'avro' ? 0.6 : 1;
      report(
        `tables: bytes for each row of ${name}`,
        { log, table, varve: perRow(bytesOf(objects)), ratio },
        { [`at most ${most}`]: ratio <= most },
      );
    }
  } finally {
    tools.stop();
    store.close();
  }
}

function bytesOf(objects: readonly StoredObject[]): number {
  return objects.reduce((sum, { bytes }) => sum + bytes, 0);
}
