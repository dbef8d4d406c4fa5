import type { Explanation, Finding } from '@varve/client/views';
import type { VNode } from 'preact';
import { topicPath } from '../api/names.ts';
import { PACE_MS, useApi } from '../api/use-api.ts';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';

const FINDINGS_IN_PAGE = 10;

const COLUMNS: Column<Finding>[] = [
  { title: 'About', cell: (finding) => <Text of={subjectOf(finding)} /> },
  {
    title: 'Finding',
    cell: ({ stuck, text }) => (
      <>
        {stuck && <Badge tone="bad">stuck</Badge>} <Text class="prose" of={text} />
      </>
    ),
  },
];

interface ExplanationProps {
  readonly topic: string;
  /** Leaves out what is about other subscriptions, or with null what is about any. */
  readonly subscription?: string | null;
  /** A control that chooses the topic. */
  readonly picker?: VNode;
}

export function ExplanationPanel({ topic, subscription, picker }: ExplanationProps): VNode {
  const answer = useApi<Explanation>(`${topicPath(topic)}/explanation`, { everyMs: PACE_MS.slow });
  const isWanted = (finding: Finding): boolean =>
    subscription === undefined || (finding.subscription ?? subscription) === subscription;
  const findings = (answer.data?.findings ?? [])
    .filter(isWanted)
    .sort((a, b) => Number(b.stuck) - Number(a.stuck));
  const verdict = findings[0]?.stuck ? (
    <Badge tone="bad">Something is stuck</Badge>
  ) : (
    <Badge tone="good">Nothing is stuck</Badge>
  );
  return (
    <Panel title="Explanation" note="What “varve explain” says." actions={answer.isSuccess && verdict}>
      {picker && <div class="row">{picker}</div>}
      <Loaded answer={answer}>
        {() => (
          <Table
            label="Findings"
            columns={COLUMNS}
            rows={findings}
            rowsInPage={FINDINGS_IN_PAGE}
            ifEmpty="There is nothing to explain."
          />
        )}
      </Loaded>
    </Panel>
  );
}

function subjectOf({ subject, subscription, partition }: Finding): string {
  const title = { publishing: 'Publishing', subscription: `Subscription ${subscription}`, disk: 'Disk' }[
    subject
  ];
  return partition === undefined ? title : `${title}, partition ${partition}`;
}
