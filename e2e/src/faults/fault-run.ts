import { setTimeout as sleep } from 'node:timers/promises';
import { shuffled, toError } from '@varve/runtime';
import { eventually, HttpFaultProxy, S3Server, startZooKeeperEnsemble } from '@varve/testing';
import { LocalCluster } from '../cluster/local-cluster.ts';
import { Dice } from '../dice.ts';
import { checkHistory, type Least, type Violation } from '../traffic/checker.ts';
import type { History } from '../traffic/history.ts';
import type { JavaClients } from '../traffic/java-clients.ts';
import type { Traffic } from '../traffic/traffic.ts';
import type { Heal, Targets } from './faults.ts';
import { type Round, roundsOf } from './schedule.ts';
import { DISKLESS_TOPICS, GROUPS, TOPICS, Workload } from './workload.ts';

/** Short enough for faults to outlast sessions and grace periods, and to strike during rolls and repairs. */
const SESSION = ['--session-timeout', '4s'];
const BROKER_ARGS = [...SESSION, '--set', 'segment.bytes=256KiB'];
const BOOKIE_ARGS = [...SESSION, '--repair-grace', '2s'];
/** However slow the machine, a run goes on until this many faults have struck. */
const LEAST_FAULTS = 4;
/** In a ring, these make every change from one class to another. */
const CLASSES = ['diskless', 'ledger', 'tiered', 'diskless', 'tiered', 'ledger'] as const;

export interface FaultRunOptions {
  readonly seed: number;
  /** No round of faults begins later than this. */
  readonly seconds: number;
  readonly logDirectory?: string | undefined;
  readonly say?: (line: string) => void;
}

export interface Verdict {
  readonly history: History;
  readonly violations: readonly Violation[];
}

interface Stage extends Pick<Targets, 'zooKeeper' | 'cluster' | 's3' | 'toS3'> {
  readonly traffic: Traffic;
}

/** Puts a new cluster of real processes through rounds of faults, under load from the official Java clients. */
export async function runFaults(clients: JavaClients, options: FaultRunOptions): Promise<Verdict> {
  const [zooKeeper] = await startZooKeeperEnsemble(1);
  if (!zooKeeper) throw new Error('an ensemble of one has no member');
  const s3 = await S3Server.start();
  const toS3 = await HttpFaultProxy.start(s3.port);
  const cluster = await LocalCluster.start({
    zooKeeper: [zooKeeper],
    brokers: 3,
    bookies: 4,
    broker: {
      proxied: true,
      args: [...BROKER_ARGS, '--object-store', `s3://${s3.bucket}`],
      env: s3.environment(toS3.port),
    },
    bookie: { proxied: true, args: BOOKIE_ARGS },
    logDirectory: options.logDirectory,
  });
  const traffic = await clients.traffic({
    serviceUrl: () => cluster.serviceUrl,
    kafkaServers: () => cluster.kafkaServers,
    keepAliveSeconds: 2,
  });
  const unfinished: Violation[] = [];
  try {
    await play({ zooKeeper, cluster, s3, toS3, traffic }, options);
  } catch (error) {
    unfinished.push({ rule: 'unfinished', detail: toError(error).message });
  }
  traffic.close();
  await Promise.all([cluster.close(), zooKeeper.stop()]);
  await Promise.all([toS3.close(), s3.stop()]);
  for (const what of cluster.crashes) traffic.record({ kind: 'crashed', what });
  const alarms = cluster.alarms.slice(0, 5).map((detail) => ({ rule: 'alarm', detail }));
  const { history } = traffic;
  return {
    history,
    violations: [...checkHistory(history, leastIn(options.seconds)), ...alarms, ...unfinished],
  };
}

/** About a twentieth of what the producers try to send. */
function leastIn(seconds: number): Least {
  const messages = Math.ceil(seconds * 25);
  return { fault: LEAST_FAULTS, confirmed: messages, received: messages, acked: messages };
}

async function play(stage: Stage, { seed, seconds, say }: FaultRunOptions): Promise<void> {
  const { cluster, traffic } = stage;
  const dice = new Dice(seed);
  const workload = new Workload(traffic);
  await workload.flows();
  for (const topic of DISKLESS_TOPICS) await setClass(cluster, topic, CLASSES[0]);

  const endsAt = performance.now() + seconds * 1000;
  let [struck, changes] = [0, 0];
  for (const round of roundsOf(dice)) {
    const storageClass = CLASSES[++changes % CLASSES.length] as string;
    await Promise.all([
      changeClass(cluster, storageClass, dice.whole(0, round.holdMs), say),
      playRound(stage, round, dice, say),
    ]);
    if (!(await traffic.settle())) return explainStall(cluster, say);
    await workload.flows();
    await workload.replaceAConsumer(dice);
    struck += round.blows.length;
    if (performance.now() >= endsAt && struck >= LEAST_FAULTS) break;
  }
  await workload.stop();

  // With every broker's memory gone, the audit sees only what is stored.
  say?.('kill -9 every broker, and audit');
  await Promise.all(cluster.brokers.map((broker) => broker.kill()));
  await Promise.all(cluster.brokers.map((broker) => broker.start()));
  await workload.audit();
}

function setClass(cluster: LocalCluster, topic: string, storageClass: string): Promise<Response> {
  const body = JSON.stringify({ 'storage.class': storageClass });
  return cluster.call('PATCH', `/api/v1/topics/persistent/public/default/${topic}/settings`, body);
}

/** It falls among the round's faults, which may well make it fail at first. */
async function changeClass(
  cluster: LocalCluster,
  storageClass: string,
  afterMs: number,
  say: FaultRunOptions['say'],
): Promise<void> {
  const [, topic] = DISKLESS_TOPICS;
  await sleep(afterMs);
  await eventually(() => setClass(cluster, topic, storageClass), `${topic} to be ${storageClass}`, 120_000);
  say?.(`${topic} is now ${storageClass}`);
}

/** It tells a message that a consumer was sent, and never showed, from one that the broker is holding back. */
async function explainStall(cluster: LocalCluster, say: FaultRunOptions['say']): Promise<void> {
  for (const topic of TOPICS) {
    const answer = await cluster.call('GET', `/api/v1/topics/persistent/public/default/${topic}/explanation`);
    say?.(await answer.text());
  }
}

async function playRound(
  { traffic, ...servers }: Stage,
  { blows, holdMs }: Round,
  dice: Dice,
  say: FaultRunOptions['say'],
): Promise<void> {
  const { cluster } = servers;
  const topic = dice.pick(TOPICS);
  const owner = await eventually(() => cluster.ownerOf(topic), `an owner of ${topic}`, 60_000);
  const group = dice.pick(GROUPS);
  const coordinator = await eventually(
    () => cluster.coordinatorOf(group),
    `a coordinator of ${group}`,
    60_000,
  );
  const bookies = shuffled(dice, cluster.bookies);
  const victims = {
    brokers: `${topic} on ${owner.name}, ${group} on ${coordinator.name}`,
    bookies: bookies[0]?.name,
    ZooKeeper: 'its only server',
    S3: 'its only server',
  };
  const heals: Heal[] = [];
  for (const { fault, afterMs } of blows) {
    await sleep(afterMs);
    const what = `${fault.name} (${victims[fault.tier]})`;
    say?.(what);
    traffic.record({ kind: 'fault', what });
    heals.push(await fault.strike({ ...servers, topic, owner, coordinator, bookies }));
  }
  await sleep(holdMs);
  say?.('heal');
  await Promise.all(heals.map((heal) => heal()));
}
