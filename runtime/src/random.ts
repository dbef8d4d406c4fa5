export interface Random {
  /** Uniform in [0, 1). */
  fraction(): number;
  /** Uniform in [0, bound). */
  below(bound: number): number;
  /** Unpredictable in the real world, so fit for identities and stamps. */
  bytes(count: number): Buffer;
}

export function shuffled<T>(random: Random, items: readonly T[]): T[] {
  const remaining = [...items];
  const result: T[] = [];
  while (remaining.length > 0) result.push(...remaining.splice(random.below(remaining.length), 1));
  return result;
}
