import type { Clock, Timer } from '@varve/runtime';
import { PathListeners } from '../listeners.ts';
import type { Watch } from '../store.ts';
import { Code, type Send, watchChildren, watchNode } from './requests.ts';

const PATHS_PER_ROUND_TRIP = 500;
const RETRY_MS = 250;

/**
 * Lasting watches over ZooKeeper's, which fire once and end with their connection. Listeners are called after
 * the watch is armed again, so whatever they then read is either current or followed by another call.
 */
export class Watches {
  private readonly listeners = new PathListeners();
  private readonly unarmed = new Set<string>();
  private connected = false;
  private arming = false;
  private retry: Timer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly send: Send,
  ) {}

  add(path: string, changed: () => void): Watch {
    const watch = this.listeners.add(path, changed);
    this.rearm(path);
    return {
      cancel: () => {
        watch.cancel();
        if (!this.listeners.has(path)) this.unarmed.delete(path);
      },
    };
  }

  rearm(path: string): void {
    if (!this.listeners.has(path)) return;
    this.unarmed.add(path);
    void this.armAll();
  }

  setConnected(connected: boolean): void {
    this.connected = connected;
    if (!connected) return;
    for (const path of this.listeners.paths()) this.unarmed.add(path);
    void this.armAll();
  }

  close(): void {
    this.connected = false;
    this.retry?.cancel();
    this.listeners.clear();
    this.unarmed.clear();
  }

  private async armAll(): Promise<void> {
    if (this.arming) return;
    this.arming = true;
    const failed: string[] = [];
    while (this.connected && this.unarmed.size > 0) {
      const armings = this.takeUnarmed().map(async (path) => {
        if (await this.arm(path)) this.clock.defer(() => this.listeners.notify(path));
        else failed.push(path);
      });
      await Promise.all(armings);
    }
    this.arming = false;
    if (this.connected && failed.length > 0) this.retryLater(failed);
  }

  private takeUnarmed(): string[] {
    const paths: string[] = [];
    for (const path of this.unarmed) {
      this.unarmed.delete(path);
      paths.push(path);
      if (paths.length === PATHS_PER_ROUND_TRIP) break;
    }
    return paths;
  }

  /** A missing node takes no watch on its children, but its creation fires the other one. */
  private async arm(path: string): Promise<boolean> {
    try {
      const [node, children] = await Promise.all([
        this.send(watchNode(path)),
        this.send(watchChildren(path)),
      ]);
      return node.code === Code.ok && (children.code === Code.ok || children.code === Code.noNode);
    } catch {
      return false;
    }
  }

  private retryLater(paths: readonly string[]): void {
    for (const path of paths) {
      if (this.listeners.has(path)) this.unarmed.add(path);
    }
    this.retry?.cancel();
    this.retry = this.clock.after(RETRY_MS, () => void this.armAll());
  }
}
