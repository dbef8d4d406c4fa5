import type { SessionState, Watch } from './store.ts';

/** Callbacks that may be added and cancelled at any time, also from inside one of them. */
export class Listeners<Event = void> {
  private readonly entries = new Set<{ readonly callback: (event: Event) => void }>();

  get isEmpty(): boolean {
    return this.entries.size === 0;
  }

  add(callback: (event: Event) => void): Watch {
    const entry = { callback };
    this.entries.add(entry);
    return { cancel: () => this.entries.delete(entry) };
  }

  notify(event: Event): void {
    for (const entry of [...this.entries]) {
      if (this.entries.has(entry)) entry.callback(event);
    }
  }

  clear(): void {
    this.entries.clear();
  }
}

/** Listeners by the path that they watch. A path that nobody watches costs nothing. */
export class PathListeners {
  private readonly byPath = new Map<string, Listeners>();

  has(path: string): boolean {
    return this.byPath.has(path);
  }

  paths(): string[] {
    return [...this.byPath.keys()];
  }

  add(path: string, changed: () => void): Watch {
    const listeners = this.byPath.get(path) ?? new Listeners();
    this.byPath.set(path, listeners);
    const watch = listeners.add(changed);
    return {
      cancel: () => {
        watch.cancel();
        if (listeners.isEmpty && this.byPath.get(path) === listeners) this.byPath.delete(path);
      },
    };
  }

  notify(path: string): void {
    this.byPath.get(path)?.notify();
  }

  clear(): void {
    for (const listeners of this.byPath.values()) listeners.clear();
    this.byPath.clear();
  }
}

/** A session's state, whose listeners hear of each change once. */
export class SessionStatus {
  readonly listeners = new Listeners<SessionState>();

  constructor(private current: SessionState) {}

  get state(): SessionState {
    return this.current;
  }

  moveTo(state: SessionState): void {
    if (state === this.current) return;
    this.current = state;
    this.listeners.notify(state);
  }

  /** A closed store is disconnected for good, and tells nobody. */
  close(): void {
    this.listeners.clear();
    this.current = 'disconnected';
  }
}
