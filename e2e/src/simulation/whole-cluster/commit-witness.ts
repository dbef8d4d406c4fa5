import { CommitLog } from '@varve/log';
import type { Path } from '../coverage.ts';
import type { Deployment } from './deployment.ts';

const KINDS: Readonly<Record<string, Path>> = {
  open: 'partition entered diskless',
  seal: 'partition left diskless',
  filed: 'slices filed',
  sweep: 'shared objects swept',
};

/** Follows the commit log from its start, as a broker that never fails would, and counts what happens in it. */
export class CommitWitness {
  readonly log: CommitLog;
  /** By opening: the writer of its latest object. */
  private readonly lastWriters = new Map<number, string>();

  constructor({ console, world: { coverage } }: Deployment) {
    this.log = new CommitLog(console.runtime, console.records);
    this.log.listen({
      applied: (commit, { verdicts = [], openingIds, spentKeys = [] }) => {
        const path = KINDS[commit.kind];
        if (path) coverage.count(path);
        if (commit.kind === 'close' && spentKeys.length > 0) coverage.count('topic deleted with slices');
        if (commit.kind !== 'object') return;
        for (const verdict of verdicts.flat()) {
          if (typeof verdict === 'number') continue;
          if (!('repeats' in verdict)) coverage.count('batch void in the commit log');
          else if (verdict.repeats === undefined) coverage.count("Pulsar's repeat found by the commit log");
          else coverage.count("Kafka's repeat found by the commit log");
        }
        for (const id of openingIds) {
          const rival = this.lastWriters.get(id) ?? commit.writer;
          if (rival !== commit.writer && this.log.state.writers.has(rival))
            coverage.count('partition written through two brokers');
          this.lastWriters.set(id, commit.writer);
        }
      },
      skipped: () => {},
    });
    this.log.follow();
  }
}
