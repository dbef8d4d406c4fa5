import { type Clock, type Deferred, deferred, KiB } from '@varve/runtime';
import { ConflictError, type Operation } from '../store.ts';
import { ancestorsOf } from '../tree/node-paths.ts';
import { commitBytes, validateCommit } from '../validation.ts';
import { notServed, outcomeUnknown, unavailable } from './failures.ts';
import { type ParentPlan, planParents } from './missing-parents.ts';
import { Code, createEmpty, multi, type Reply, type Send } from './requests.ts';
import { SharedRequests } from './shared-requests.ts';

/** Others may delete a parent between its creation and the commit that needs it. */
const MAX_ATTEMPTS = 5;
const PARENTS_PER_ROUND_TRIP = 1000;
/** One conflict sends a whole convoy again, so it is kept short. */
const MAX_CONVOY_COMMITS = 32;
const MAX_CONVOY_BYTES = 256 * KiB;

const CONFLICT_CODES: ReadonlySet<number> = new Set([
  Code.noNode,
  Code.badVersion,
  Code.noChildrenForEphemerals,
  Code.nodeExists,
  Code.notEmpty,
]);

interface Commit extends ParentPlan {
  readonly outcome: Deferred<void>;
}

/**
 * Sends the commits of one turn of the event loop as **convoys**: several in one transaction, which is the same as
 * applying them one after another. When ZooKeeper refuses a convoy, each of its commits goes again alone.
 */
export class Committer {
  private waiting: Commit[] = [];
  private readonly parentCreations: SharedRequests<never>;

  constructor(
    private readonly clock: Clock,
    private readonly root: string,
    private readonly send: Send,
  ) {
    this.parentCreations = new SharedRequests(clock, send, createEmpty);
  }

  commit(operations: readonly Operation[]): Promise<void> {
    const plan = planParents(operations);
    if (plan.steps.length > operations.length) validateCommit(plan.steps);
    const outcome = deferred();
    if (this.waiting.push({ ...plan, outcome }) === 1) this.clock.defer(() => this.sendWaiting());
    return outcome.promise;
  }

  private sendWaiting(): void {
    for (const convoy of convoysOf(this.waiting.splice(0))) {
      const sharing = convoy.length > 1 ? this.sendTogether(convoy) : undefined;
      for (const commit of convoy) {
        const sending = sharing?.then((applied) => (applied ? undefined : this.sendAlone(commit)));
        (sending ?? this.sendAlone(commit)).then(commit.outcome.resolve, commit.outcome.reject);
      }
    }
  }

  /** False if it is certain that none was applied. */
  private async sendTogether(convoy: readonly Commit[]): Promise<boolean> {
    const steps = withoutRepeatedChecks(convoy.flatMap((commit) => commit.steps));
    const { code, value: culpritIndex = -1 } = await this.transact(steps);
    if (code !== Code.ok && !steps[culpritIndex]) throw outcomeUnknown(code);
    return code === Code.ok;
  }

  /** One round trip, unless ZooKeeper answers that a parent is missing. */
  private async sendAlone({ steps, presumed }: Commit): Promise<void> {
    let impossibleParents: ReadonlySet<string> = new Set();
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const { code, value: culpritIndex = -1 } = await this.transact(steps);
      if (code === Code.ok) return;
      // Only a reply that blames an operation proves that nothing was applied (M2).
      const culprit = steps[culpritIndex];
      if (!culprit) throw outcomeUnknown(code);
      if (!CONFLICT_CODES.has(code)) throw notServed(code);

      const lacksParent = code === Code.noNode && culprit.kind === 'create';
      if (!lacksParent || ancestorsOf(culprit.path).some((path) => impossibleParents.has(path))) {
        throw new ConflictError('neededBy' in culprit ? culprit.neededBy : culprit.path);
      }
      impossibleParents = await this.createParents(presumed);
    }
    throw unavailable('the parent of a new node keeps being deleted');
  }

  private transact(steps: readonly Operation[]): Promise<Reply<number>> {
    return this.send(multi(steps.map((step) => ({ ...step, path: this.root + step.path }))));
  }

  /** Resolves to the parents that cannot be made, since they would be children of an ephemeral node. */
  private async createParents(parents: readonly string[]): Promise<Set<string>> {
    const impossible = new Set<string>();
    const create = async (path: string): Promise<void> => {
      const { code } = await this.parentCreations.ask(this.root + path);
      if (code === Code.noChildrenForEphemerals) impossible.add(path);
      else if (code !== Code.ok && !CONFLICT_CODES.has(code)) throw notServed(code);
    };
    // A session's requests are applied in order, so a child need not wait for its parent's reply.
    for (let start = 0; start < parents.length; start += PARENTS_PER_ROUND_TRIP) {
      await Promise.all(parents.slice(start, start + PARENTS_PER_ROUND_TRIP).map(create));
    }
    return impossible;
  }
}

function convoysOf(commits: readonly Commit[]): Commit[][] {
  const convoys: Commit[][] = [];
  let convoyBytes = 0;
  for (const commit of commits) {
    const last = convoys.at(-1);
    const bytes = commitBytes(commit.steps);
    const fits = last && last.length < MAX_CONVOY_COMMITS && convoyBytes + bytes <= MAX_CONVOY_BYTES;
    if (fits) last.push(commit);
    else convoys.push([commit]);
    convoyBytes = fits ? convoyBytes + bytes : bytes;
  }
  return convoys;
}

/** An owner's commits all have the same guards. A check stands until a step changes its node. */
function withoutRepeatedChecks(steps: readonly Operation[]): Operation[] {
  const checkedVersions = new Map<string, number>();
  return steps.filter((step) => {
    if (step.kind !== 'check') checkedVersions.delete(step.path);
    else if (checkedVersions.get(step.path) === step.version) return false;
    else checkedVersions.set(step.path, step.version);
    return true;
  });
}
