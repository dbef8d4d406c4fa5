import { DEFAULT_DISKLESS_TUNING } from '@varve/log';
import { MiB, PART_BYTES } from '@varve/runtime';
import type { Assumptions } from './assumptions.ts';
import { DESIGNS, type Design, type Flows, flowsOf, type Link } from './flows.ts';

const GB = 1e9;
const MONTH_SECONDS = 30 * 86_400;
const OBJECT_READ_BYTES = 2 * MiB;
const LEAST_BROKERS = 2;

/** In a second. */
type Requests = Record<'puts' | 'gets', number>;

/** Rates are for a second, and costs are dollars for 30 days. */
export interface Estimate {
  readonly design: Design;
  readonly readsInZone: boolean;
  readonly load: Readonly<Record<'diskWrite' | 'diskRead' | 'network' | 'betweenZones', number>>;
  readonly storedBytes: { readonly disks: number; readonly objects: number };
  readonly nodes: { readonly brokers: number; readonly bookies: number };
  readonly cost: Readonly<
    Record<'nodes' | 'disks' | 'objects' | 'requests' | 'betweenZones' | 'total', number>
  >;
  /** Dollars for each GB that is written. */
  readonly zoneCostPerGB: Readonly<Record<keyof Flows['betweenZones'] | 'total', number>>;
}

export function estimateAll(given: Assumptions): Estimate[] {
  return DESIGNS.flatMap((design) =>
    [false, true].map((readsInZone) => estimate(given, design, readsInZone)),
  );
}

function estimate(given: Assumptions, design: Design, readsInZone: boolean): Estimate {
  const rate = given['write-rate'];
  const flows = flowsOf(design, given, readsInZone);
  const storedBytes = { disks: (rate * flows.diskMs) / 1000, objects: (rate * flows.objectMs) / 1000 };
  const neededDiskBytes = storedBytes.disks / (1 - given['disk-headroom']);
  const stateful = statefulNodes(given, flows, neededDiskBytes);
  const stateless = flows.stateless
    ? nodesFor(given, LEAST_BROKERS, nodesByNetwork(given, flows.stateless))
    : 0;
  const paidDiskBytes = given.disks === 'local' ? stateful * given['node-disk'] : neededDiskBytes;

  const { producing, replicating, reading } = flows.betweenZones;
  const betweenZones = producing + replicating + reading;
  const perGB = (flow: number): number => flow * given['price-zone'];
  const parts = {
    nodes: (stateful + stateless) * given['price-node'],
    disks: (paidDiskBytes / GB) * given['price-disk'],
    objects: (storedBytes.objects / GB) * given['price-object'],
    requests: requestCost(
      given,
      design === 'diskless' ? disklessRequests(given, flows, stateless) : requestsOf(given, flows),
    ),
    betweenZones: ((rate * MONTH_SECONDS) / GB) * perGB(betweenZones),
  };
  const links = [statefulLink(given, flows), flows.stateless];
  return {
    design,
    readsInZone,
    load: {
      diskWrite: rate * flows.diskWrite,
      diskRead: rate * flows.diskRead,
      network: rate * sumOf(links.map((link) => (link ? link.in + link.out : 0))),
      betweenZones: rate * betweenZones,
    },
    storedBytes,
    nodes: design === 'kafka' ? { brokers: stateful, bookies: 0 } : { brokers: stateless, bookies: stateful },
    cost: { ...parts, total: sumOf(Object.values(parts)) },
    zoneCostPerGB: {
      producing: perGB(producing),
      replicating: perGB(replicating),
      reading: perGB(reading),
      total: perGB(betweenZones),
    },
  };
}

function statefulLink({ disks }: Assumptions, { stateful, diskRead, diskWrite }: Flows): Link | undefined {
  if (!stateful || disks === 'local') return stateful;
  return { in: stateful.in + diskRead, out: stateful.out + diskWrite };
}

function statefulNodes(given: Assumptions, flows: Flows, diskBytes: number): number {
  const link = statefulLink(given, flows);
  if (!link) return 0;
  const byDiskRate = (given['write-rate'] * (flows.diskWrite + flows.diskRead)) / given['node-disk-rate'];
  return nodesFor(
    given,
    given.replicas,
    nodesByNetwork(given, link),
    byDiskRate,
    diskBytes / given['node-disk'],
  );
}

function nodesByNetwork(given: Assumptions, link: Link): number {
  return (given['write-rate'] * Math.max(link.in, link.out)) / given['node-network'];
}

/** Enough for the greatest need, and as many in each zone. */
function nodesFor({ zones }: Assumptions, ...needs: number[]): number {
  return zones * Math.ceil(Math.max(...needs) / zones);
}

function requestsOf({ 'write-rate': rate }: Assumptions, { objectWrite, objectRead }: Flows): Requests {
  return { puts: (rate * objectWrite) / PART_BYTES, gets: (rate * objectRead) / OBJECT_READ_BYTES };
}

/** One of its two writes is of shared objects, which a broker uploads on time, however little it has. */
function disklessRequests(given: Assumptions, flows: Flows, brokers: number): Requests {
  const { 'write-rate': rate, 'diskless-puts': putsPerGB, 'diskless-gets': getsPerGB } = given;
  const { flushBytes, flushMs } = DEFAULT_DISKLESS_TUNING;
  const shared = Math.max(rate / flushBytes, (brokers * 1000) / flushMs);
  const others = requestsOf(given, { ...flows, objectWrite: flows.objectWrite - 1 });
  return {
    puts: putsPerGB === undefined ? shared + others.puts : (putsPerGB * rate) / GB,
    gets: getsPerGB === undefined ? others.gets : (getsPerGB * rate) / GB,
  };
}

function requestCost(given: Assumptions, { puts, gets }: Requests): number {
  return (MONTH_SECONDS * (puts * given['price-put'] + gets * given['price-get'])) / 1000;
}

function sumOf(amounts: readonly number[]): number {
  return amounts.reduce((sum, amount) => sum + amount, 0);
}
