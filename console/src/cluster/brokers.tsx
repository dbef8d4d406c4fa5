import type { VNode } from 'preact';
import type { BrokerView } from '../api/views.ts';
import { hue } from '../charts/legend.tsx';
import { Badge } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { messageRate, NONE, whole } from '../words.ts';

const TONES = { serving: 'good', 'read-only': 'plain', unavailable: 'warn', silent: 'bad' } as const;

export function Brokers({ brokers }: { readonly brokers: readonly BrokerView[] }): VNode {
  const columns: Column<BrokerView>[] = [
    {
      title: 'Address',
      cell: (broker) => (
        <>
          <span class={`swatch ${hue(brokers.indexOf(broker))}`} /> <Text of={broker.pulsarUrl} />
        </>
      ),
    },
    { title: 'State', cell: ({ state }) => <Badge tone={TONES[state]}>{state}</Badge> },
    { title: 'Zone', cell: ({ zone }) => <Text of={zone ?? NONE} /> },
    { title: 'Bundles', isNumber: true, cell: ({ bundles }) => whole(bundles) },
    { title: 'Load', isNumber: true, cell: ({ load }) => whole(load) },
    {
      title: 'Published',
      isNumber: true,
      cell: ({ activity }) => messageRate(activity?.published.messagesPerSecond),
    },
    {
      title: 'Delivered',
      isNumber: true,
      cell: ({ activity }) => messageRate(activity?.delivered.messagesPerSecond),
    },
  ];
  return (
    <Panel title="Brokers">
      <Table label="Brokers" columns={columns} rows={brokers} ifEmpty="No broker is listed." />
    </Panel>
  );
}
