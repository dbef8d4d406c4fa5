import { type Address, type Rpc, type RpcClient, RpcError } from '@varve/runtime';
import { BROKER_SERVICE, type BrokerService, NO_REVISION } from '../peers/broker-service.ts';
import { type Activity, activitySchema } from './activity.ts';
import { type Checkup, checkupSchema, type TopicCheckup, topicCheckupSchema } from './checkup.ts';
import { TOPIC_PATIENCE_MS } from './topic-checkup.ts';

const CHECKUP_TIMEOUT_MS = 5000;
const HEARTBEAT_TIMEOUT_MS = 2000;

/** `reticent` is alive and gives no checkup, as a broker of an earlier release does. */
export function askForCheckup(rpc: Rpc, address: Address): Promise<Checkup | 'reticent' | 'silent'> {
  return withClient(rpc, address, async (client) => {
    const reply = await client.call('Checkup', {}, CHECKUP_TIMEOUT_MS).catch(noAnswer);
    if (reply) return checkupSchema.parse(JSON.parse(reply.checkup));
    const heartbeat = client.call('Heartbeat', { knownRevision: NO_REVISION }, HEARTBEAT_TIMEOUT_MS);
    return (await heartbeat.catch(noAnswer)) ? 'reticent' : 'silent';
  });
}

/** Nothing if the broker does not answer. */
export function askAboutTopic(rpc: Rpc, address: Address, topic: string): Promise<TopicCheckup | undefined> {
  return withClient(rpc, address, async (client) => {
    const timeoutMs = TOPIC_PATIENCE_MS + CHECKUP_TIMEOUT_MS;
    const reply = await client.call('CheckTopic', { topic }, timeoutMs).catch(noAnswer);
    return reply && topicCheckupSchema.parse(JSON.parse(reply.checkup));
  });
}

/** Nothing if the broker does not answer, or is of an earlier release. */
export function askForActivity(rpc: Rpc, address: Address): Promise<Activity | undefined> {
  return withClient(rpc, address, async (client) => {
    const reply = await client.call('Activity', {}, HEARTBEAT_TIMEOUT_MS).catch(noAnswer);
    return reply && activitySchema.parse(JSON.parse(reply.activity));
  });
}

async function withClient<T>(
  rpc: Rpc,
  address: Address,
  use: (client: RpcClient<BrokerService>) => Promise<T>,
): Promise<T> {
  const client = rpc.connect(address, BROKER_SERVICE);
  try {
    return await use(client);
  } finally {
    client.close();
  }
}

function noAnswer(error: unknown): undefined {
  if (error instanceof RpcError) return undefined;
  throw error;
}
