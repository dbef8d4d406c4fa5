import type { Place, Segment } from '../../api/views.ts';
import { hue } from '../../charts/legend.tsx';

/** From the hottest to the coldest. */
export const PLACES: Readonly<Record<Place, { readonly title: string; readonly hue: string }>> = {
  ledger: { title: 'Bookies', hue: hue(0) },
  shared: { title: 'Shared objects', hue: hue(3) },
  object: { title: 'Bucket', hue: hue(1) },
  parquet: { title: 'Parquet', hue: hue(2) },
  source: { title: 'Followed table', hue: hue(4) },
};

/** One row of the picture: a bookie, or another place, and the segments that it has. */
export interface Lane {
  readonly title: string;
  readonly place: Place;
  readonly segments: Segment[];
}

/** Compacted segments span the same offsets as raw ones, so they get lanes of their own. */
export function lanesOf(segments: readonly Segment[]): Lane[] {
  const lanes = new Map<string, Lane>();
  for (const segment of segments) {
    for (const place of segment.places) {
      const holders = place === 'ledger' && segment.bookies.length > 0 ? segment.bookies : [undefined];
      for (const bookie of holders) {
        const holder = bookie === undefined ? PLACES[place].title : titleOfBookie(bookie);
        const title = segment.state === 'compacted' ? `${holder}, compacted` : holder;
        if (!lanes.has(title)) lanes.set(title, { title, place, segments: [] });
        lanes.get(title)?.segments.push(segment);
      }
    }
  }
  const rankOf = ({ place }: Lane): number => Object.keys(PLACES).indexOf(place);
  const byTitle = (a: Lane, b: Lane): number => a.title.localeCompare(b.title, 'en', { numeric: true });
  return [...lanes.values()].sort((a, b) => rankOf(a) - rankOf(b) || byTitle(a, b));
}

function titleOfBookie(name: string): string {
  return /bookie/i.test(name) ? name : `Bookie ${name}`;
}
