import type { Setting, Settings } from '@varve/client/views';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { partsOf, topicPath } from '../api/names.ts';
import { PACE_MS, useApi } from '../api/use-api.ts';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { NONE, settingValue } from '../words.ts';
import type { TabProps } from './partition-picker.tsx';

const NEAREST_FIRST: readonly Setting['from'][] = ['topic', 'namespace', 'tenant', 'cluster', 'default'];
const MAX_FILTER_LENGTH = 64;

type Row = readonly [name: string, setting: Setting];

export function SettingsTab({ topic }: TabProps): VNode {
  const answer = useApi<Settings>(`${topicPath(topic.name)}/settings`, { everyMs: PACE_MS.slow });
  const [filter, setFilter] = useState('');
  const columns: Column<Row>[] = [
    { title: 'Setting', cell: ([name]) => <code>{name}</code> },
    { title: 'Value', cell: ([name, { value }]) => <Text of={settingValue(name, value) || NONE} /> },
    { title: 'Comes from', cell: ([, { from }]) => originOf(from, partsOf(topic.name).namespace) },
  ];
  const search = (
    <input
      type="search"
      aria-label="Filter the settings"
      placeholder="Filter"
      maxLength={MAX_FILTER_LENGTH}
      value={filter}
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  return (
    <Panel
      title="Settings"
      note="The nearest level that sets one wins: topic, namespace, tenant, cluster."
      actions={search}
    >
      <Loaded answer={answer}>
        {(settings) => {
          const rows = Object.entries(settings).filter(([name]) =>
            name.includes(filter.trim().toLowerCase()),
          );
          rows.sort(([, a], [, b]) => NEAREST_FIRST.indexOf(a.from) - NEAREST_FIRST.indexOf(b.from));
          const ifEmpty = "No setting's name has that in it.";
          return <Table label="Settings" columns={columns} rows={rows} rowsInPage={100} ifEmpty={ifEmpty} />;
        }}
      </Loaded>
    </Panel>
  );
}

function originOf(level: Setting['from'], namespace: string): VNode {
  const [tenant] = namespace.split('/');
  if (level === 'default' || level === 'cluster') return <span class="quiet">{level}</span>;
  if (level === 'topic') return <Badge tone="good">this topic</Badge>;
  return <Badge>{level === 'tenant' ? `tenant ${tenant}` : `namespace ${namespace}`}</Badge>;
}
