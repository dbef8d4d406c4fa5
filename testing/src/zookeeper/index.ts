import { ProvisionError } from '../commands.ts';
import { dockerAnswers, startZooKeeperContainer } from './docker.ts';
import { startLocalZooKeeper } from './local.ts';
import type { RunningServer } from './server.ts';

export interface ZooKeeperServer extends RunningServer {
  /** The `zk://` URL of a cluster under `root`, which may be given with or without its leading slash. */
  url(root: string): string;
}

/** An empty, single ZooKeeper server: in Docker where an engine answers, and otherwise in a local JVM. */
export async function startZooKeeper(): Promise<ZooKeeperServer> {
  const server = (await shouldUseDocker()) ? await startZooKeeperContainer() : await startLocalZooKeeper();
  return { ...server, url: (root) => `zk://${server.host}:${server.port}/${root.replace(/^\//, '')}` };
}

async function shouldUseDocker(): Promise<boolean> {
  const choice = process.env.VARVE_TEST_SERVICES;
  if (!choice) return dockerAnswers();
  if (choice === 'local') return false;
  if (choice !== 'docker') {
    throw new ProvisionError(`VARVE_TEST_SERVICES is ${choice}`, 'set it to local or docker, or unset it');
  }
  if (await dockerAnswers()) return true;
  throw new ProvisionError('no Docker engine answers', 'start one, or set VARVE_TEST_SERVICES=local');
}
