import type { GroupInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { Badge } from '../parts/notice.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { linkTo } from '../route.ts';
import { whole } from '../words.ts';

interface GroupTableProps {
  readonly namespace: string;
  readonly groups: readonly GroupInfo[];
  readonly ifEmpty: string;
}

export function GroupTable({ namespace, groups, ifEmpty }: GroupTableProps): VNode {
  const columns: Column<GroupInfo>[] = [
    {
      title: 'Name',
      cell: ({ name }) => (
        <a href={linkTo('group', { namespace, name })}>
          <Text of={name} />
        </a>
      ),
    },
    {
      title: 'State',
      cell: ({ state }) => <Badge tone={state === 'Stable' ? 'good' : 'plain'}>{state}</Badge>,
    },
    { title: 'Protocol', cell: ({ protocol }) => protocol },
    { title: 'Members', isNumber: true, cell: ({ members }) => whole(members.length) },
    { title: 'Partitions', isNumber: true, cell: ({ partitions }) => whole(partitions.length) },
    { title: 'Lag', isNumber: true, cell: ({ lag }) => whole(lag) },
  ];
  return (
    <Table label="Groups" columns={columns} rows={groups} keyOf={({ name }) => name} ifEmpty={ifEmpty} />
  );
}
