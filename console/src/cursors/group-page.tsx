import type { GroupInfo, GroupMember, GroupPartition } from '@varve/client/views';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { groupPath, partitionName, partsOf } from '../api/names.ts';
import { request } from '../api/request.ts';
import { paceFor, standing, useApi } from '../api/use-api.ts';
import { Field } from '../parts/field.tsx';
import { type Figure, Figures } from '../parts/figures.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Page } from '../parts/page.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text, visible } from '../parts/text.tsx';
import { linkTo } from '../route.ts';
import { ago, counted, NONE, whole } from '../words.ts';
import { ExplanationPanel } from './explanation.tsx';
import { groupLag, LagChart } from './lag-chart.tsx';
import type { Movable, Part } from './move.ts';
import { MoveButtons } from './move-buttons.tsx';

const CAUTION = 'A group can be moved only while it has no members.';

const MEMBER_COLUMNS: Column<GroupMember>[] = [
  { title: 'Member', cell: ({ memberId }) => <Text of={memberId} /> },
  { title: 'Instance', cell: ({ instanceId }) => <Text of={instanceId ?? NONE} /> },
  { title: 'Client', cell: ({ clientId }) => <Text of={clientId} /> },
  { title: 'Host', cell: ({ clientHost }) => <Text of={clientHost} /> },
];

const PARTITION_COLUMNS: Column<GroupPartition>[] = [
  {
    title: 'Topic',
    cell: ({ topic, partition }) => (
      <a href={linkTo('topic', { topic, partition: partition?.toString() })}>
        <Text of={partsOf(topic).local} />
      </a>
    ),
  },
  { title: 'Partition', cell: ({ partition }) => partition ?? NONE },
  { title: 'Member', cell: ({ memberId }) => <Text of={memberId ?? NONE} /> },
  { title: 'Committed', isNumber: true, cell: ({ committedAt }) => ago(committedAt) },
  { title: 'Offset', isNumber: true, cell: ({ offset }) => whole(offset) },
  { title: 'End', isNumber: true, cell: ({ endOffset }) => whole(endOffset) },
  { title: 'Lag', isNumber: true, cell: ({ lag }) => whole(lag) },
];

export function GroupPage({ namespace, name }: { readonly namespace: string; readonly name: string }): VNode {
  const answer = useApi<GroupInfo>(groupPath(namespace, name), {
    everyMs: (last) => paceFor(last?.partitions.length ?? 0),
  });
  const known = standing(answer);
  const trail = [{ title: namespace, href: linkTo('groups', { namespace }) }];
  return (
    <Page title={name} trail={trail} actions={known && <MoveButtons cursor={movable(namespace, known)} />}>
      <Loaded answer={answer}>
        {(group) => (
          <>
            <Figures of={figuresOf(group)} />
            <LagChart time={answer.dataUpdatedAt} lags={[groupLag(namespace, group)]} />
            <Panel title="Members">
              <Table
                label="Members"
                columns={MEMBER_COLUMNS}
                rows={group.members}
                ifEmpty="It has no members now, so nothing is reading for it."
              />
            </Panel>
            <Panel title="Partitions">
              <Table
                label="Partitions"
                columns={PARTITION_COLUMNS}
                rows={group.partitions}
                ifEmpty="It has no offsets and no assignments."
              />
            </Panel>
            <TopicExplanations topics={[...new Set(group.partitions.map(({ topic }) => topic))]} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** An explanation is of a topic, and a group may read many, so one is asked about at a time. */
function TopicExplanations({ topics }: { readonly topics: readonly string[] }): VNode | null {
  const [chosen, setChosen] = useState('');
  const topic = topics.includes(chosen) ? chosen : topics[0];
  if (topic === undefined) return null;
  const picker = (
    <Field label="Topic">
      <select value={topic} onChange={(event) => setChosen(event.currentTarget.value)}>
        {topics.map((each) => (
          <option key={each} value={each}>
            {visible(partsOf(each).local)}
          </option>
        ))}
      </select>
    </Field>
  );
  return <ExplanationPanel topic={topic} subscription={null} picker={picker} />;
}

function figuresOf({ lag, state, protocol, assignor, members, partitions }: GroupInfo): Figure[] {
  return [
    { label: 'Lag', value: whole(lag), note: counted(partitions.length, 'partition') },
    { label: 'State', value: state, note: counted(members.length, 'member') },
    { label: 'Protocol', value: protocol, note: assignor && visible(assignor) },
  ];
}

/** A group has only offsets, so a skip is a reset to a later one. */
function movable(namespace: string, { name, partitions }: GroupInfo): Movable {
  const after = ({ endOffset, lag }: Part, count: number): number =>
    Math.min(endOffset - lag + count, endOffset);
  return {
    name,
    kind: 'group',
    cautions: { reset: CAUTION, skip: CAUTION },
    parts: partitions.map(({ topic, partition, endOffset, lag = 0 }) => ({
      topic,
      partition,
      endOffset,
      lag,
    })),
    move({ part, to, count = 0 }) {
      const body = {
        topic: part && partitionName(part.topic, part.partition),
        to: to ?? (part && after(part, count)),
      };
      return request(`${groupPath(namespace, name)}/reset`, { body });
    },
  };
}
