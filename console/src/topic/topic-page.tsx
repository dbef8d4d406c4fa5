import type { TopicInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { partitionIn, partsOf, topicPath } from '../api/names.ts';
import { useApi } from '../api/use-api.ts';
import { CursorsTab } from '../cursors/cursors-tab.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Page } from '../parts/page.tsx';
import { linkTo, type Params } from '../route.ts';
import { MessagesTab } from './messages/messages-tab.tsx';
import { OverviewTab } from './overview-tab.tsx';
import { PublishTab } from './publish-tab.tsx';
import { SettingsTab } from './settings-tab.tsx';

const TABS = [
  { id: 'overview', title: 'Overview', Content: OverviewTab },
  { id: 'messages', title: 'Messages', Content: MessagesTab },
  { id: 'publish', title: 'Publish', Content: PublishTab },
  { id: 'subscriptions', title: 'Subscriptions', Content: CursorsTab },
  { id: 'settings', title: 'Settings', Content: SettingsTab },
] as const;

export function TopicPage({
  topic,
  params: given,
}: {
  readonly topic: string;
  readonly params: Params;
}): VNode {
  // A partition's name opens its topic, at that partition.
  const params: Params = { partition: partitionIn(topic), ...given };
  const answer = useApi<TopicInfo>(topicPath(topic));
  const { namespace, local } = partsOf(answer.data?.name ?? topic);
  const current = TABS.find(({ id }) => id === params.tab) ?? TABS[0];
  return (
    <Page title={local} trail={[{ title: namespace, href: linkTo('topics', { namespace }) }]}>
      <Loaded answer={answer}>
        {(info) => (
          <>
            <nav class="tabs" aria-label="Views of the topic">
              {TABS.map(({ id, title }) => (
                <a
                  key={id}
                  href={linkTo('topic', { topic, tab: id, partition: params.partition })}
                  aria-current={id === current.id ? 'page' : undefined}
                >
                  {title}
                </a>
              ))}
            </nav>
            <current.Content topic={info} params={params} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
