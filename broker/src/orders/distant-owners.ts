import { type Rpc, shuffled } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import { type BundleName, bundlePath, bundleRecord } from '../ownership/bundle-records.ts';
import { askOwner } from '../peers/ask-owner.ts';
import { type BrokerListing, brokerPath, brokerRecord, listBrokers } from '../peers/broker-records.ts';
import { BROKER_SERVICE } from '../peers/broker-service.ts';
import type { Peer } from '../peers/peer.ts';

export type DistantOwner = Pick<Peer, 'ask'>;

/** Finds owners for a read-only broker, which has no heartbeats to go by and keeps no connection to them. */
export class DistantOwners {
  constructor(
    private readonly context: BrokerContext,
    private readonly rpc: Rpc,
  ) {}

  async locate(bundle: BundleName): Promise<DistantOwner> {
    const listing = await unlessCutOff(this.context.records.store, () => this.likeliestFor(bundle));
    if (!listing?.controlAddress) throw new BrokerError('NOT_HERE', 'no broker that owns topics is running');
    const { controlAddress } = listing;
    return {
      ask: (method, request) => {
        const client = this.rpc.connect(controlAddress, BROKER_SERVICE);
        return askOwner(client, listing, method, request).finally(() => client.close());
      },
    };
  }

  /** Any broker that is asked about a bundle with no owner gives it one, which the next attempt then finds. */
  private async likeliestFor(bundle: BundleName): Promise<BrokerListing | undefined> {
    const { records, runtime } = this.context;
    const ownerId = (await records.getLatest(bundleRecord, bundlePath(bundle)))?.value.owner;
    const owner = ownerId === undefined ? undefined : await records.get(brokerRecord, brokerPath(ownerId));
    if (owner) return owner.value;
    const others = [...(await listBrokers(records)).values()].filter(({ readOnly }) => !readOnly);
    return shuffled(runtime.random, others)[0];
  }
}
