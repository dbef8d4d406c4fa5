import type { MetadataStore, Operation, SessionState, StoredNode, Watch } from '../store.ts';
import { ROOT } from '../tree/node-paths.ts';
import { validateCommit, validatePath } from '../validation.ts';
import { closeTree } from './close-tree.ts';
import { Committer } from './commit.ts';
import { Ensemble, type ZooKeeperOptions, type ZooKeeperRuntime } from './ensemble.ts';
import { notServed } from './failures.ts';
import { Code, catchUp, getNode, listChildren, type Reply, type Send } from './requests.ts';
import { SharedRequests } from './shared-requests.ts';
import { parseZooKeeperUrl, type ZooKeeperLocation } from './url.ts';
import { Watches } from './watches.ts';

export interface ZooKeeperMetadata extends MetadataStore {
  /** Closes every node to all but this store's logins, as a change of password needs. Resolves to their number. */
  closeToOthers(): Promise<number>;
}

/** Returns at once and connects in the background, so that a process can start before ZooKeeper (M1). */
export function openZooKeeperStore(
  runtime: ZooKeeperRuntime,
  url: string,
  options: ZooKeeperOptions = {},
): ZooKeeperMetadata {
  return new ZooKeeperStore(runtime, parseZooKeeperUrl(url), options);
}

class ZooKeeperStore implements ZooKeeperMetadata {
  private readonly root: string;
  private readonly ensemble: Ensemble;
  private readonly watches: Watches;
  private readonly committer: Committer;
  private readonly nodes: SharedRequests<StoredNode>;
  private readonly syncs: SharedRequests<number>;
  private readonly send: Send = (request) => this.ensemble.send(request);

  constructor(runtime: ZooKeeperRuntime, location: ZooKeeperLocation, options: ZooKeeperOptions) {
    this.root = location.root;
    this.ensemble = new Ensemble(runtime, location, options);
    this.watches = new Watches(runtime.clock, this.send);
    this.committer = new Committer(runtime.clock, this.root, this.send);
    this.nodes = new SharedRequests(runtime.clock, this.send, getNode);
    this.syncs = new SharedRequests(runtime.clock, this.send, catchUp);
    this.ensemble.firedWatches.add((path) => this.watches.rearm(path));
    this.ensemble.status.listeners.add((state) => this.watches.setConnected(state === 'connected'));
  }

  get sessionState(): SessionState {
    return this.ensemble.status.state;
  }

  async get(path: string): Promise<StoredNode | undefined> {
    return contentOf(await this.nodes.ask(this.locate(path)));
  }

  async children(path: string): Promise<string[]> {
    const names = contentOf(await this.send(listChildren(this.locate(path))));
    return names?.sort() ?? [];
  }

  async commit(operations: readonly Operation[]): Promise<void> {
    validateCommit(operations);
    await this.committer.commit(operations);
  }

  async sync(): Promise<void> {
    contentOf(await this.syncs.ask(this.root));
  }

  watch(path: string, changed: () => void): Watch {
    return this.watches.add(this.locate(path), changed);
  }

  watchSession(changed: (state: SessionState) => void): Watch {
    return this.ensemble.status.listeners.add(changed);
  }

  async closeToOthers(): Promise<number> {
    const { code, nodes } = await closeTree(this.root, this.send);
    if (code !== Code.ok) throw notServed(code);
    return nodes;
  }

  close(): Promise<void> {
    this.watches.close();
    return this.ensemble.close();
  }

  private locate(path: string): string {
    validatePath(path);
    return path === ROOT ? this.root : this.root + path;
  }
}

/** Nothing for a missing node. */
function contentOf<T>({ code, value }: Reply<T>): T | undefined {
  if (code === Code.noNode) return undefined;
  if (code !== Code.ok) throw notServed(code);
  return value;
}
