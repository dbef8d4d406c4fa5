import { bookieStatus, lastKnownBookies } from '@varve/bookie/cluster';
import type { Bookie } from '@varve/bookie/node';
import {
  askAboutTopic,
  askForCheckup,
  type Broker,
  type BrokerListing,
  formatTopicName,
  listBrokers,
  listLosses,
  type TopicCheckup,
  type TopicName,
  tenantsWithPausedRetention,
  unlessCutOff,
} from '@varve/broker';
import { isRestoring, type Records } from '@varve/metadata';
import { type Clock, hasCode, type Rpc, within } from '@varve/runtime';
import { stateOfOwnBookie } from '../cluster-status.ts';
import type { BrokerFacts, Facts } from './facts.ts';

/** A frozen ZooKeeper keeps its connections, so only a deadline shows it. */
const METADATA_PATIENCE_MS = 15_000;

export interface ClusterVantage {
  readonly clock: Clock;
  readonly records: Records;
  readonly rpc: Rpc;
  /** The one in this process, if any. Its memory stands in for the metadata. */
  readonly broker?: Broker;
}

export interface StandaloneVantage extends Pick<ClusterVantage, 'clock' | 'records'> {
  readonly broker: Broker;
  readonly bookie: Bookie;
}

interface Roll
  extends Pick<Facts, 'hasMetadata' | 'isRestoring' | 'bookies' | 'repair' | 'losses' | 'pausedTenants'> {
  readonly listings: readonly BrokerListing[];
}

export async function gatherFromCluster(
  vantage: ClusterVantage,
  name: TopicName | undefined,
): Promise<Facts> {
  const { clock, rpc, broker } = vantage;
  const { listings, ...roll } = (await readRoll(vantage)) ?? (await recallRoll(vantage));
  const [own] = broker ? brokersKnownTo(broker) : [];
  const ask = async (listing: BrokerListing): Promise<BrokerFacts & BrokerListing> => {
    const { controlAddress, pulsarUrl } = listing;
    // A broker need not be able to reach its own advertised address.
    if (broker && pulsarUrl === own?.pulsarUrl)
      return { ...listing, answer: await broker.examiner.checkup() };
    return { ...listing, answer: controlAddress ? await askForCheckup(rpc, controlAddress) : 'silent' };
  };
  // The listing of an earlier run can outlast it, and its successor would answer for both.
  const byAddress = new Map(listings.map((listing) => [listing.pulsarUrl, listing]));
  const brokers = await Promise.all([...byAddress.values()].map(ask));
  const topic = name && (await askAnyAbout(rpc, brokers, formatTopicName(name)));
  return { now: clock.now(), isStandalone: false, ...roll, brokers, topic };
}

export async function gatherFromStandalone(
  { clock, records, broker, bookie }: StandaloneVantage,
  name: TopicName | undefined,
): Promise<Facts> {
  const { pulsarUrl } = broker.checkServing();
  return {
    now: clock.now(),
    isStandalone: true,
    hasMetadata: true,
    brokers: [{ pulsarUrl, answer: await broker.examiner.checkup() }],
    bookies: [stateOfOwnBookie(bookie)],
    losses: await listLosses(records),
    pausedTenants: await tenantsWithPausedRetention(records),
    isDamaged: bookie.doubt.damageHorizon > 0,
    topic: name && (await broker.examiner.checkTopic(name)),
  };
}

/** Nothing if the metadata store does not answer. */
async function readRoll({ clock, records, rpc }: ClusterVantage): Promise<Roll | undefined> {
  const read = async (): Promise<Roll> => {
    const [listings, storage, losses, pausedTenants] = await Promise.all([
      listBrokers(records),
      bookieStatus(records, rpc),
      listLosses(records),
      tenantsWithPausedRetention(records),
    ]);
    return {
      hasMetadata: true,
      isRestoring: await isRestoring(records),
      listings: [...listings.values()],
      losses,
      pausedTenants,
      ...storage,
    };
  };
  try {
    return await within(clock, METADATA_PATIENCE_MS, unlessCutOff(records.store, read));
  } catch (error) {
    if (hasCode(error, 'NOT_HERE')) return undefined;
    throw error;
  }
}

async function recallRoll({ broker, rpc }: ClusterVantage): Promise<Roll> {
  if (!broker) return { hasMetadata: false, listings: [], bookies: [] };
  const bookies = await lastKnownBookies(broker.examiner.bookies, rpc);
  return { hasMetadata: false, listings: brokersKnownTo(broker), bookies };
}

/** Itself first. One that is still starting knows none. */
function brokersKnownTo(broker: Broker): BrokerListing[] {
  try {
    return broker.knownBrokers;
  } catch (error) {
    if (hasCode(error, 'NOT_HERE')) return [];
    throw error;
  }
}

async function askAnyAbout(
  rpc: Rpc,
  brokers: readonly (BrokerFacts & BrokerListing)[],
  topic: string,
): Promise<TopicCheckup> {
  const fit = brokers.find(({ answer }) => typeof answer !== 'string' && answer.ready && !answer.readOnly);
  const found = fit?.controlAddress && (await askAboutTopic(rpc, fit.controlAddress, topic));
  if (found) return found;
  return {
    topic,
    existence: 'unknown',
    restrictions: [],
    refusals: [],
    exclusiveProducers: [],
    failure: 'no broker that is ready answered',
  };
}
