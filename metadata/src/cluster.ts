import type { Random } from '@varve/runtime';
import { z } from 'zod';
import type { RecordType } from './record-type.ts';
import type { Records } from './records.ts';

const clusterRecord: RecordType<{ id: string }> = {
  name: 'cluster',
  format: 1,
  schema: z.object({ id: z.string() }),
};

/** The id that tells this cluster's metadata from any other's. Whoever comes first picks it. */
export async function clusterIdOf(records: Records, random: Random): Promise<string> {
  const cluster = await records.getOrCreate(clusterRecord, '/cluster', () => ({
    id: random.bytes(16).toString('hex'),
  }));
  return cluster.value.id;
}
