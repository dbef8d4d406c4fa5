import { setTimeout as sleep } from 'node:timers/promises';
import type { FaultProxy, HttpFaultProxy, S3Server, ZooKeeperMember } from '@varve/testing';
import type { ClusterNode } from '../cluster/cluster-node.ts';
import type { LocalCluster } from '../cluster/local-cluster.ts';

export type Heal = () => unknown;

/** What one round of faults is aimed at. */
export interface Targets {
  readonly cluster: LocalCluster;
  readonly zooKeeper: ZooKeeperMember;
  readonly s3: S3Server;
  /** What the brokers reach it through. */
  readonly toS3: HttpFaultProxy;
  readonly topic: string;
  /** The topic's owner as the round begins. */
  readonly owner: ClusterNode;
  /** That of one of Kafka's groups. */
  readonly coordinator: ClusterNode;
  /** In a random order. */
  readonly bookies: readonly ClusterNode[];
}

export interface Fault {
  readonly name: string;
  /** Faults that are in force together strike different tiers. */
  readonly tier: 'brokers' | 'bookies' | 'ZooKeeper' | 'S3';
  readonly strike: (targets: Targets) => Heal | Promise<Heal>;
}

const SLOW_DOWN = { status: 503, body: '<Error><Code>SlowDown</Code></Error>' };
/** Longer than a diskless write is gathered and uploaded for. */
const UPLOAD_MS = 700;
const REPLIES_PER_LOSS = 20;

type Blow = (node: ClusterNode) => Heal | Promise<Heal>;

const BLOWS = {
  'kill -9': async (node) => {
    await node.kill();
    return () => node.start();
  },
  SIGTERM: (node) => {
    const stopped = node.stop();
    return () => stopped.then(() => node.start());
  },
  SIGSTOP: (node) => {
    node.pause();
    return () => node.resume();
  },
  // Its own connections to brokers and bookies still work, so a deposed broker goes on writing.
  isolate: (node) => impair([...node.inbound.values(), ...node.toZooKeeper], 'freeze'),
  'refuse connections to': (node) => impair([...node.inbound.values()], 'refuse'),
  'hide ZooKeeper from': (node) => impair(node.toZooKeeper, 'freeze'),
} satisfies Record<string, Blow>;

function impair(proxies: readonly FaultProxy[], how: 'freeze' | 'refuse'): Heal {
  for (const proxy of proxies) proxy[how]();
  return () => {
    for (const proxy of proxies) proxy.heal();
  };
}

function loseReplies({ toZooKeeper }: ClusterNode): Heal {
  let count = 0;
  for (const proxy of toZooKeeper) {
    proxy.tamperWithReplies((chunk, cut) => {
      if (++count % REPLIES_PER_LOSS !== 0) return chunk;
      cut();
      return Buffer.alloc(0);
    });
  }
  return () => {
    for (const proxy of toZooKeeper) proxy.heal();
  };
}

/** Its commits are held in the proxy, and go with the connection. */
async function killBeforeCommit(node: ClusterNode): Promise<Heal> {
  const thaw = impair(node.toZooKeeper, 'freeze');
  await sleep(UPLOAD_MS);
  await node.kill();
  for (const proxy of node.toZooKeeper) proxy.cut();
  thaw();
  return () => node.start();
}

async function strikeAll(nodes: readonly ClusterNode[], blow: Blow): Promise<Heal> {
  const heals = await Promise.all(nodes.map(blow));
  return () => Promise.all(heals.map((heal) => heal()));
}

export const FAULTS: readonly Fault[] = [
  ...Object.entries<Blow>(BLOWS).flatMap(([name, blow]): Fault[] => [
    { name: `${name} the owner`, tier: 'brokers', strike: ({ owner }) => blow(owner) },
    {
      name: `${name} a bookie`,
      tier: 'bookies',
      strike: ({ bookies }) => strikeAll(bookies.slice(0, 1), blow),
    },
  ]),
  ...(['kill -9', 'SIGSTOP'] as const).map(
    (name): Fault => ({
      name: `${name} a coordinator`,
      tier: 'brokers',
      strike: ({ coordinator }) => BLOWS[name](coordinator),
    }),
  ),
  {
    name: 'kill -9 every broker',
    tier: 'brokers',
    strike: ({ cluster }) => strikeAll(cluster.brokers, BLOWS['kill -9']),
  },
  {
    name: 'kill -9 three bookies',
    tier: 'bookies',
    strike: ({ bookies }) => strikeAll(bookies.slice(0, 3), BLOWS['kill -9']),
  },
  {
    name: 'unload the topic',
    tier: 'brokers',
    strike: ({ cluster, topic }) => {
      // Another fault may well make it fail.
      const unloaded = cluster.unload(topic).catch(() => undefined);
      return () => unloaded;
    },
  },
  {
    name: 'kill -9 ZooKeeper',
    tier: 'ZooKeeper',
    strike: async ({ zooKeeper }) => {
      await zooKeeper.stop();
      return () => zooKeeper.restart();
    },
  },
  {
    name: 'SIGSTOP ZooKeeper',
    tier: 'ZooKeeper',
    strike: ({ zooKeeper }) => {
      zooKeeper.pause();
      return () => zooKeeper.resume();
    },
  },
  {
    name: 'kill -9 every broker between upload and commit',
    tier: 'brokers',
    strike: ({ cluster }) => strikeAll(cluster.brokers, killBeforeCommit),
  },
  {
    name: "lose ZooKeeper's replies to the brokers",
    tier: 'ZooKeeper',
    strike: ({ cluster }) => strikeAll(cluster.brokers, loseReplies),
  },
  {
    name: 'kill -9 S3',
    tier: 'S3',
    strike: async ({ s3 }) => {
      await s3.stop();
      return () => s3.resume();
    },
  },
  {
    name: 'have S3 refuse every request',
    tier: 'S3',
    strike: ({ toS3 }) => {
      toS3.answer = SLOW_DOWN;
      return () => Object.assign(toS3, { answer: undefined });
    },
  },
  {
    name: 'slow S3 down',
    tier: 'S3',
    strike: ({ toS3 }) => {
      toS3.delayMs = 2000;
      return () => Object.assign(toS3, { delayMs: 0 });
    },
  },
];
