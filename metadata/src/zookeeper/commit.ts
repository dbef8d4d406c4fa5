import { ConflictError, type Operation } from '../store.ts';
import { ancestorsOf } from '../tree/node-paths.ts';
import { validateCommit } from '../validation.ts';
import { notServed, outcomeUnknown, unavailable } from './failures.ts';
import { planParents } from './missing-parents.ts';
import { Code, createEmpty, multi, type Send } from './requests.ts';

/** Others may delete a parent between its creation and the commit that needs it. */
const MAX_ATTEMPTS = 5;
const PARENTS_PER_ROUND_TRIP = 1000;

const CONFLICT_CODES: ReadonlySet<number> = new Set([
  Code.noNode,
  Code.badVersion,
  Code.noChildrenForEphemerals,
  Code.nodeExists,
  Code.notEmpty,
]);

/** One round trip, unless ZooKeeper answers that a parent is missing. */
export async function commitUnder(root: string, operations: readonly Operation[], send: Send): Promise<void> {
  const { steps, presumed } = planParents(operations);
  if (steps.length > operations.length) validateCommit(steps);
  const request = multi(steps.map((step) => ({ ...step, path: root + step.path })));
  let impossibleParents: ReadonlySet<string> = new Set();

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { code, value: culpritIndex } = await send(request);
    if (code === Code.ok) return;
    // Only a reply that blames an operation proves that nothing was applied (M2).
    const culprit = culpritIndex === undefined ? undefined : steps[culpritIndex];
    if (!culprit) throw outcomeUnknown(code);
    if (!CONFLICT_CODES.has(code)) throw notServed(code);

    const lacksParent = code === Code.noNode && culprit.kind === 'create';
    if (!lacksParent || ancestorsOf(culprit.path).some((path) => impossibleParents.has(path))) {
      throw new ConflictError('neededBy' in culprit ? culprit.neededBy : culprit.path);
    }
    impossibleParents = await createParents(root, presumed, send);
  }
  throw unavailable('the parent of a new node keeps being deleted');
}

/** Resolves to the parents that cannot be made, since they would be children of an ephemeral node. */
async function createParents(root: string, parents: readonly string[], send: Send): Promise<Set<string>> {
  const impossible = new Set<string>();

  async function create(path: string): Promise<void> {
    const { code } = await send(createEmpty(root + path));
    if (code === Code.noChildrenForEphemerals) impossible.add(path);
    else if (code !== Code.ok && !CONFLICT_CODES.has(code)) throw notServed(code);
  }

  // A session's requests are applied in order, so a child need not wait for its parent's reply.
  for (let start = 0; start < parents.length; start += PARENTS_PER_ROUND_TRIP) {
    await Promise.all(parents.slice(start, start + PARENTS_PER_ROUND_TRIP).map(create));
  }
  return impossible;
}
