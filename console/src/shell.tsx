import type { BrokerInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { useApi } from './api/use-api.ts';
import { ClusterPage } from './cluster/cluster-page.tsx';
import { GroupPage } from './cursors/group-page.tsx';
import { GroupsPage } from './cursors/groups-page.tsx';
import { SubscriptionPage } from './cursors/subscription-page.tsx';
import { Empty } from './parts/notice.tsx';
import { Page } from './parts/page.tsx';
import { Text } from './parts/text.tsx';
import { PlanPage } from './plan/plan-page.tsx';
import { linkTo, type Route, useRoute } from './route.ts';
import { ThemePicker } from './session/theme.tsx';
import { token } from './session/token.ts';
import { TopicPage } from './topic/topic-page.tsx';
import { TopicsPage } from './topics/topics-page.tsx';

const SECTIONS = [
  { page: 'cluster', title: 'Cluster', within: [] },
  { page: 'topics', title: 'Topics', within: ['topic', 'subscription'] },
  { page: 'groups', title: 'Groups', within: ['group'] },
  { page: 'plan', title: 'Plan', within: [] },
];

interface ShellProps {
  readonly role: string;
  onSignOut(): void;
}

export function Shell({ role, onSignOut }: ShellProps): VNode {
  const route = useRoute();
  const broker = useApi<BrokerInfo>('/broker').data;
  return (
    <>
      <button type="button" class="skip" onClick={() => document.querySelector('h1')?.focus()}>
        Skip to the content
      </button>
      <header class="bar">
        <a class="brand" href={linkTo('cluster')}>
          <img src="console/icon.svg" alt="" width="22" height="22" />
          Varve
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(({ page, title, within }) => (
            <a
              key={page}
              href={linkTo(page)}
              aria-current={[page, ...within].includes(route.page) ? 'page' : undefined}
            >
              {title}
            </a>
          ))}
        </nav>
        <div class="bar-end">
          {broker && (
            <span class="quiet">
              {broker.readOnly ? `${broker.cluster}, read-only broker` : broker.cluster}
            </span>
          )}
          <ThemePicker />
          {token.get() !== undefined && (
            <>
              <Text class="role" of={role} />
              <button type="button" onClick={onSignOut}>
                Sign out
              </button>
            </>
          )}
        </div>
      </header>
      <main>{pageAt(route)}</main>
    </>
  );
}

/** A page is keyed by what it shows, so that no state is carried from one topic to another. */
function pageAt({ page, params }: Route): VNode {
  const { topic = '', namespace = '', name = '' } = params;
  switch (page) {
    case 'cluster':
      return <ClusterPage />;
    case 'topics':
      return <TopicsPage params={params} />;
    case 'topic':
      return <TopicPage key={topic} topic={topic} params={params} />;
    case 'subscription':
      return <SubscriptionPage key={`${topic}\n${name}`} topic={topic} name={name} />;
    case 'groups':
      return <GroupsPage params={params} />;
    case 'group':
      return <GroupPage key={`${namespace}\n${name}`} namespace={namespace} name={name} />;
    case 'plan':
      return <PlanPage params={params} />;
    default:
      return (
        <Page title="No such page">
          <Empty>The console has nothing at this address.</Empty>
        </Page>
      );
  }
}
