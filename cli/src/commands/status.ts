import { VarveError } from '@varve/runtime';
import { z } from 'zod';
import { CLUSTER_STATUS_ROUTE, type ClusterStatus, clusterStatus } from '../cluster-status.ts';
import type { StatusConfig } from '../config/command-options.ts';
import { NO_BROKER_REMEDY } from '../exit-status.ts';
import { printableJson } from '../output/escapes.ts';
import { print } from '../output/streams.ts';
import { callBroker } from './broker-api.ts';
import { describeStatus } from './status-report.ts';
import { withMetadata } from './with-metadata.ts';

/** Enough to tell a broker's answer from that of some other server. */
const outlineSchema = z.object({
  brokers: z.array(z.object({})),
  bookies: z.array(z.object({})),
  repair: z.object({}),
});

export async function status(config: StatusConfig): Promise<void> {
  const { metadata, json } = config;
  const found = metadata
    ? await withMetadata({ ...config, metadata }, (_, records, rpc) => clusterStatus(records, rpc))
    : await askBroker(config);
  await print(`${json ? printableJson(found, 2) : describeStatus(found)}\n`);
}

async function askBroker(config: StatusConfig): Promise<ClusterStatus> {
  const answer = await callBroker(config, 'GET', CLUSTER_STATUS_ROUTE);
  if (outlineSchema.safeParse(answer).success) return answer as ClusterStatus;
  throw new VarveError(
    'NO_BROKER',
    `${config.url} does not answer as a broker of a cluster; ${NO_BROKER_REMEDY}`,
  );
}
