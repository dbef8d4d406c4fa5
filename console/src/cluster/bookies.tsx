import type { VNode } from 'preact';
import type { BookieView } from '../api/views.ts';
import { Badge } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { NONE, size } from '../words.ts';

const TONES = { writable: 'good', draining: 'warn', full: 'bad', down: 'bad' } as const;
const NEARLY_FULL = 0.8;

const COLUMNS: Column<BookieView>[] = [
  { title: 'Name', cell: ({ name }) => <Text of={name} /> },
  { title: 'State', cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
  { title: 'Zone', cell: ({ zone }) => <Text of={zone ?? NONE} /> },
  { title: 'Disk', cell: diskOf },
  { title: 'Used', isNumber: true, cell: ({ usedBytes }) => size(usedBytes) },
  { title: 'Free', isNumber: true, cell: ({ freeBytes }) => size(freeBytes) },
];

export function Bookies({ bookies }: { readonly bookies: readonly BookieView[] }): VNode {
  const ifEmpty = 'No bookie has joined. Only diskless topics can be written.';
  return (
    <Panel title="Bookies">
      <Table label="Bookies" columns={COLUMNS} rows={bookies} ifEmpty={ifEmpty} />
    </Panel>
  );
}

function diskOf({ usedBytes, freeBytes }: BookieView): VNode | string {
  if (usedBytes === undefined || freeBytes === undefined) return NONE;
  const share = usedBytes / Math.max(1, usedBytes + freeBytes);
  return (
    <span class="gauge-row">
      <span class={share > NEARLY_FULL ? 'gauge bad' : 'gauge'}>
        <span style={{ width: `${100 * share}%` }} />
      </span>
      {Math.round(100 * share)}%
    </span>
  );
}
