import type { Records } from '@varve/metadata';
import type { Rpc } from '@varve/runtime';
import { type BrokerListing, listBrokers } from './broker-records.ts';
import { BROKER_SERVICE, NO_REVISION } from './broker-service.ts';

const TIMEOUT_MS = 2000;

export interface BrokerStatus extends Pick<BrokerListing, 'pulsarUrl' | 'httpUrl' | 'zone'> {
  readonly id: string;
  /** `unavailable` is starting, stopping, or without metadata or bookies. `silent` is listed, and does not answer. */
  readonly state: 'serving' | 'read-only' | 'unavailable' | 'silent';
  readonly bundles: number;
  /** Roughly the milliseconds of CPU that its bundles cost each second. */
  readonly load: number;
}

/** Asks every listed broker how it is. */
export async function brokerStatus(records: Records, rpc: Rpc): Promise<BrokerStatus[]> {
  const listings = [...(await listBrokers(records))];
  const statuses = await Promise.all(listings.map(([id, listing]) => statusOf(rpc, id, listing)));
  return statuses.sort((a, b) => a.pulsarUrl.localeCompare(b.pulsarUrl));
}

async function statusOf(rpc: Rpc, id: string, listing: BrokerListing): Promise<BrokerStatus> {
  const { pulsarUrl, httpUrl, zone, readOnly, controlAddress } = listing;
  const client = controlAddress && rpc.connect(controlAddress, BROKER_SERVICE);
  const reply = await client
    ?.call('Heartbeat', { knownRevision: NO_REVISION }, TIMEOUT_MS)
    .catch(() => undefined);
  client?.close();
  const known = { id, pulsarUrl, httpUrl, zone };
  if (reply?.brokerId !== id) return { ...known, state: 'silent', bundles: 0, load: 0 };
  const ownerState = reply.available ? 'serving' : 'unavailable';
  return {
    ...known,
    state: readOnly ? 'read-only' : ownerState,
    bundles: reply.bundles.length,
    load: reply.load,
  };
}
