import { type Activity, askForActivity, listBrokers, type Overview, unlessCutOff } from '@varve/broker';
import { type Clock, invariant, type Rpc } from '@varve/runtime';
import { clusterStatus, stateOfOwnBookie } from './cluster-status.ts';
import type { OperatorParts } from './operator-routes.ts';

const FRESH_MS = 1000;

/** However many consoles are open on a broker, it asks the cluster at most once a second, and once at a time. */
export class Overviews {
  private last: Promise<Overview> | undefined;
  private staleAtMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly parts: OperatorParts,
  ) {}

  latest(): Promise<Overview> {
    if (this.last && this.clock.monotonic() < this.staleAtMs) return this.last;
    const { records, rpc } = this.parts;
    this.staleAtMs = Number.POSITIVE_INFINITY;
    const gathering = unlessCutOff(records.store, async () =>
      rpc ? this.ofCluster(rpc) : this.ofStandalone(),
    );
    this.last = gathering.finally(() => {
      this.staleAtMs = this.clock.monotonic() + FRESH_MS;
    });
    return this.last;
  }

  private async ofCluster(rpc: Rpc): Promise<Overview> {
    const [status, activities] = await Promise.all([
      clusterStatus(this.parts.records, rpc),
      this.activities(rpc),
    ]);
    const brokers = status.brokers.map((each) => ({
      ...each,
      activity: activities.find((activity) => activity?.brokerId === each.id),
    }));
    return { ...status, brokers };
  }

  private async activities(rpc: Rpc): Promise<(Activity | undefined)[]> {
    const listings = [...(await listBrokers(this.parts.records)).values()];
    return Promise.all(
      listings.map(({ controlAddress }) => controlAddress && askForActivity(rpc, controlAddress)),
    );
  }

  private ofStandalone(): Overview {
    const { broker, bookie } = this.parts;
    invariant(bookie, 'a broker with no peers has a bookie of its own');
    const { activity } = broker.examiner;
    const only = {
      ...broker.checkServing(),
      id: broker.id,
      state: broker.ready ? 'serving' : 'unavailable',
      bundles: broker.bundleCount,
      load: activity.bundles.reduce((sum, { load }) => sum + load, 0),
      activity,
    } as const;
    return { brokers: [only], bookies: [stateOfOwnBookie(bookie)] };
  }
}
