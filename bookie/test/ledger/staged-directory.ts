import { Listeners } from '@varve/metadata';
import { type Clock, invariant } from '@varve/runtime';
import type { Bookies, RunningBookie } from '../../src/index.ts';
import { ProbedHealth } from '../../src/ledger/bookie-health.ts';
import type { ScriptedBookie } from './scripted-bookie.ts';

/** Listings that a story edits by hand. */
export class StagedDirectory implements Bookies {
  zone: string | undefined;
  listed: RunningBookie[] = [];
  unlisted: RunningBookie[] = [];
  readonly health: ProbedHealth;
  private readonly watchers = new Listeners();

  constructor(
    clock: Clock,
    private readonly bookies: readonly ScriptedBookie[],
  ) {
    this.health = new ProbedHealth(
      clock,
      (name) => this.service(name),
      () => this.watchers.notify(),
    );
  }

  /** Lists a bookie, or changes its listing. */
  list({ name }: ScriptedBookie, listing: Partial<RunningBookie> = {}): void {
    const bookie = { id: { name, incarnation: 1 }, ...this.remove(name), ...listing };
    this.listed = [...this.listed, bookie];
    if (this.health.isFailing(name)) void this.health.probe(bookie.id);
    this.watchers.notify();
  }

  unlist({ name }: ScriptedBookie): void {
    const bookie = this.remove(name);
    invariant(bookie, `${name} is known`);
    this.unlisted = [...this.unlisted, bookie];
    void this.health.probe(bookie.id);
    this.watchers.notify();
  }

  async running() {
    return this.listed;
  }

  watch(changed: () => void) {
    return this.watchers.add(changed);
  }

  service(name: string): ScriptedBookie {
    const bookie = this.bookies.find((candidate) => candidate.name === name);
    invariant(bookie, `${name} has been started`);
    return bookie;
  }

  close(): void {}

  private remove(name: string): RunningBookie | undefined {
    const known = [...this.listed, ...this.unlisted].find(({ id }) => id.name === name);
    this.listed = this.listed.filter((bookie) => bookie !== known);
    this.unlisted = this.unlisted.filter((bookie) => bookie !== known);
    return known;
  }
}
