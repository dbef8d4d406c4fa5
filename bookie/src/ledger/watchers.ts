import type { Watch } from '@varve/metadata';

/** Callbacks that may be added and cancelled at any time, also from inside one of them. */
export class Watchers {
  private readonly entries = new Set<{ readonly changed: () => void }>();

  add(changed: () => void): Watch {
    const entry = { changed };
    this.entries.add(entry);
    return { cancel: () => this.entries.delete(entry) };
  }

  notify(): void {
    if (this.entries.size === 0) return;
    for (const entry of [...this.entries]) if (this.entries.has(entry)) entry.changed();
  }
}
