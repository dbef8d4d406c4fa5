import { type Candidate, isReady, isUsable, type Placed } from './candidates.ts';
import type { Quorums } from './quorums.ts';
import { stripesOf } from './striping.ts';

/** Orders an ensemble so that each write set, also around the wrap, has an ack quorum and spans many zones. */
export function arrange(members: readonly Candidate[], quorums: Quorums): Candidate[] {
  let best = spreadOutUnusable(members);
  if (quorums.write === quorums.ensemble) return best;
  let bestFlaws = flawsOf(best, quorums);
  for (let improved = true; improved; ) {
    improved = false;
    for (const order of swapsOf(best)) {
      const flaws = flawsOf(order, quorums);
      if (!isLess(flaws, bestFlaws)) continue;
      [best, bestFlaws, improved] = [order, flaws, true];
    }
  }
  return best;
}

/** Grows as the write sets span fewer zones. One that lies in a single zone outweighs all else. */
export function zoneCrowding(ensemble: readonly Placed[], writeQuorum: number): number {
  let crowding = 0;
  for (const writeSet of stripesOf(ensemble, writeQuorum)) {
    const zones = new Set(writeSet.map(({ zone }) => zone)).size;
    crowding += (writeQuorum - zones) * (zones === 1 ? ensemble.length * writeQuorum : 1);
  }
  return crowding;
}

function spreadOutUnusable(members: readonly Candidate[]): Candidate[] {
  const order = members.filter(isUsable);
  const unusable = members.filter((member) => !isUsable(member));
  for (const [index, member] of unusable.entries()) {
    order.splice(Math.floor((index * members.length) / unusable.length), 0, member);
  }
  return order;
}

/** The gravest first. */
function flawsOf(order: readonly Candidate[], { write, ack }: Quorums): number[] {
  const writeSets = stripesOf(order, write);
  const shortOf = (counts: (member: Candidate) => boolean): number =>
    writeSets.filter((writeSet) => writeSet.filter(counts).length < ack).length;
  return [shortOf(isUsable), shortOf(isReady), zoneCrowding(order, write)];
}

function isLess(flaws: readonly number[], others: readonly number[]): boolean {
  const differences = flaws.map((flaw, index) => flaw - (others[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

/** Each order that is one swap away, of two members that differ in a way that matters. */
function* swapsOf(order: readonly Candidate[]): Generator<Candidate[]> {
  for (const [i, a] of order.entries()) {
    for (const [j, b] of order.slice(0, i).entries()) {
      if (a.zone !== b.zone || a.standing !== b.standing) yield order.with(i, b).with(j, a);
    }
  }
}
