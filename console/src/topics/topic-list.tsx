import type { VNode } from 'preact';
import { isPersistent, namespacePath, partsOf } from '../api/names.ts';
import { useApi } from '../api/use-api.ts';
import type { FoundTopic, FoundTopics } from '../api/views.ts';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/notice.tsx';
import { Pager } from '../parts/pager.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { goTo, linkTo, queryOf } from '../route.ts';
import { NONE, settingValue, whole } from '../words.ts';

const COLUMNS: Column<FoundTopic>[] = [
  {
    title: 'Name',
    cell: ({ name }) => (
      <a href={linkTo('topic', { topic: name })}>
        <Text of={partsOf(name).local} />
      </a>
    ),
  },
  { title: 'Storage', cell: storageOf },
  { title: 'Cleanup', cell: ({ cleanupPolicy }) => cleanupPolicy },
  { title: 'Retention', isNumber: true, cell: retentionOf },
  {
    title: 'Partitions',
    isNumber: true,
    cell: ({ partitions }) => (partitions > 0 ? whole(partitions) : NONE),
  },
];

interface TopicListProps {
  readonly namespace: string;
  readonly text: string;
  readonly after: string | undefined;
  readonly before: string | undefined;
}

/** The broker searches and pages, so the browser holds one page however many topics there are. */
export function TopicList({ namespace, text, after, before }: TopicListProps): VNode {
  const path = `${namespacePath(namespace)}/topic-search${queryOf({ text, after, before })}`;
  const answer = useApi<FoundTopics>(path, { keepsLast: true });
  return (
    <Loaded answer={answer} ifForbidden={<span>A topic that you may use can still be opened by name.</span>}>
      {({ topics, matchCount, precedingCount }) => (
        <div class="stack" aria-busy={answer.isPlaceholderData}>
          <Table
            label="Topics"
            columns={COLUMNS}
            rows={topics}
            keyOf={({ name }) => name}
            ifEmpty={emptinessOf(text, matchCount)}
          />
          {matchCount > 0 && (
            <Pager
              precedingCount={precedingCount}
              shownCount={topics.length}
              totalCount={matchCount}
              onPrevious={() => goTo('topics', { namespace, text, before: topics[0]?.name })}
              onNext={() => goTo('topics', { namespace, text, after: topics.at(-1)?.name })}
            />
          )}
        </div>
      )}
    </Loaded>
  );
}

function emptinessOf(text: string, matchCount: number): string {
  if (matchCount > 0) return 'The topics of this page are gone.';
  if (text !== '') return "No topic's name has that in it.";
  return 'This namespace has no topics yet. Make one with "varve topic create", or publish to it with any client.';
}

function storageOf({ name, storageClass, isTable }: FoundTopic): VNode {
  if (!isPersistent(name)) return <Badge>non-persistent</Badge>;
  return <Badge>{isTable ? `${storageClass}, table` : storageClass}</Badge>;
}

function retentionOf({ name, cleanupPolicy, retentionMs }: FoundTopic): string {
  if (!isPersistent(name)) return NONE;
  return retentionMs < 0 || cleanupPolicy === 'compact'
    ? 'unlimited'
    : settingValue('retention.ms', retentionMs);
}
