import type { VNode } from 'preact';
import type { BrokerView } from '../api/views.ts';
import { hue } from '../charts/legend.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { linkTo } from '../route.ts';
import { counted, whole } from '../words.ts';

const NAMESPACES_IN_PAGE = 8;

interface Owned {
  readonly bundle: number;
  readonly load: number;
  readonly owner: string;
  readonly ownerIndex: number;
}

type Row = readonly [namespace: string, bundles: Owned[]];

const COLUMNS: Column<Row>[] = [
  {
    title: 'Namespace',
    cell: ([namespace]) => (
      <a href={linkTo('topics', { namespace })}>
        <Text of={namespace} />
      </a>
    ),
  },
  { title: 'Owners', cell: ([, bundles]) => <Tiles bundles={bundles} /> },
  { title: 'In use', isNumber: true, cell: ([, bundles]) => whole(bundles.length) },
];

export function Bundles({ brokers }: { readonly brokers: readonly BrokerView[] }): VNode {
  const byNamespace = new Map<string, Owned[]>();
  for (const [ownerIndex, { activity, pulsarUrl: owner }] of brokers.entries()) {
    for (const { namespace, bundle, load } of activity?.bundles ?? []) {
      if (!byNamespace.has(namespace)) byNamespace.set(namespace, []);
      byNamespace.get(namespace)?.push({ bundle, load, owner, ownerIndex });
    }
  }
  return (
    <Panel title="Bundles" note="Each has the colour of the broker that owns it.">
      <Table
        label="Bundles"
        columns={COLUMNS}
        rows={[...byNamespace].sort(([a], [b]) => a.localeCompare(b))}
        rowsInPage={NAMESPACES_IN_PAGE}
        keyOf={([namespace]) => namespace}
        ifEmpty="No bundle is in use. One gets an owner when a topic in it is first looked up."
      />
    </Panel>
  );
}

function Tiles({ bundles }: { readonly bundles: readonly Owned[] }): VNode {
  const counts = new Map<string, number>();
  for (const { owner } of bundles) counts.set(owner, (counts.get(owner) ?? 0) + 1);
  const summary = [...counts].map(([owner, count]) => `${counted(count, 'bundle')} on ${owner}`);
  return (
    <div class="tiles" role="img" aria-label={summary.join(', ')}>
      {bundles
        .toSorted((a, b) => a.bundle - b.bundle)
        .map(({ bundle, load, owner, ownerIndex }) => (
          <span
            key={`${bundle} ${ownerIndex}`}
            class={hue(ownerIndex)}
            title={`${owner}, load ${load.toFixed(1)}`}
          >
            {bundle}
          </span>
        ))}
    </div>
  );
}
