/** Nothing moves until some broker has less than this share of our load. */
const IMBALANCE = 0.7;
/** A bundle moves only if it is at most this share of the gap, so that the gap narrows and is not reversed. */
const LARGEST_SHARE_OF_GAP = 2 / 3;
/** Moves cost reconnects, so they must rid this broker of at least this share of its excess. */
const LEAST_RELIEF = 0.25;

interface Loaded {
  readonly load: number;
}

export interface Move<Bundle, Broker> {
  readonly bundle: Bundle;
  readonly to: Broker;
}

/** Which of the `movable` bundles to give to whom, to bring `ownLoad` down to the cluster's mean. */
export function planShedding<Bundle extends Loaded, Broker extends Loaded>(
  ownLoad: number,
  movable: readonly Bundle[],
  others: readonly Broker[],
): Move<Bundle, Broker>[] {
  if (!others.some(({ load }) => load < ownLoad * IMBALANCE)) return [];
  const mean = others.reduce((sum, { load }) => sum + load, ownLoad) / (others.length + 1);
  const takers = others.map((broker) => ({ broker, load: broker.load }));
  const heaviestFirst = movable
    .map((bundle) => ({ bundle, load: bundle.load }))
    .sort((a, b) => b.load - a.load);

  const moves: Move<Bundle, Broker>[] = [];
  let keptLoad = ownLoad;
  for (const { bundle, load } of heaviestFirst) {
    if (keptLoad <= mean) break;
    const taker = takers.reduce((lightest, other) => (other.load < lightest.load ? other : lightest));
    if (load > (keptLoad - taker.load) * LARGEST_SHARE_OF_GAP) continue;
    moves.push({ bundle, to: taker.broker });
    keptLoad -= load;
    taker.load += load;
  }
  return ownLoad - keptLoad >= (ownLoad - mean) * LEAST_RELIEF ? moves : [];
}
