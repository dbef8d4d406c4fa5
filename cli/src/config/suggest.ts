import { closest, distance } from 'fastest-levenshtein';

/** The known name that `given` is probably a slip for. */
export function nearMiss(given: string, known: readonly string[], slips: number): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');
  const nearest = closest(plain(given), known.map(plain));
  return distance(plain(given), nearest) <= slips ? known.find((name) => plain(name) === nearest) : undefined;
}

export function remedyForUnknown(given: string, known: readonly string[]): string {
  const meant = nearMiss(given, known, 3);
  return meant ? `did you mean ${meant}?` : `use one of ${known.join(', ')}`;
}
