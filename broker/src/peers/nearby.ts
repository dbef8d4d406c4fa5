/**
 * Which of a zone's brokers serves a partition there. Every broker picks alike, and when one comes or goes, no
 * partition moves between two others.
 * @param numberOf tells the candidates apart
 */
export function pickFor<Candidate>(
  topicId: number,
  partition: number,
  candidates: readonly Candidate[],
  numberOf: (candidate: Candidate) => number,
): Candidate | undefined {
  const seed = scramble(scramble(topicId) + partition);
  let best: Candidate | undefined;
  let bestScore = -1;
  for (const candidate of candidates) {
    const score = scramble(seed ^ numberOf(candidate));
    if (score > bestScore) {
      best = candidate;
      bestScore = score;
    }
  }
  return best;
}

/** Murmur3's last step. No two 32-bit numbers give the same. */
function scramble(number: number): number {
  const once = Math.imul(number ^ (number >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
