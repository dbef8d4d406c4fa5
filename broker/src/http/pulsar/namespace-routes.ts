import { hasCode } from '@varve/runtime';
import { z } from 'zod';
import type { Admin } from '../../admin/admin.ts';
import type { Broker } from '../../broker.ts';
import { checkClientName, type NamespaceName, type TopicName } from '../../catalog/names.ts';
import { DEFAULT_SETTINGS } from '../../catalog/topic-settings.ts';
import { LATEST } from '../../subscriptions/position.ts';
import { bodyOf, namespaceOf, queryOf } from '../request.ts';
import { checkOnlyOurCluster } from './cluster-routes.ts';
import { describeGrants } from './permission-routes.ts';
import { describePolicies, settingsOfPolicies } from './policies-document.ts';
import { keepingDiskless } from './policy.ts';
import { flagOf, optionOf } from './queries.ts';
import { NAMESPACE, type Request, type Routes } from './routes.ts';
import { partitionNamesOf } from './topic-kinds.ts';

const HASH_SPACE = 2 ** 32;
const clusters = z.array(z.string());
const bundlesShape = z.object({
  numBundles: z.number().nullish(),
  boundaries: z.array(z.string()).nullish(),
});
const creationBody = z
  .looseObject({
    bundles: bundlesShape.nullish(),
    replication_clusters: clusters.nullish(),
    allowed_clusters: clusters.nullish(),
  })
  .nullish();
const topicsQuery = z.object({ mode: z.enum(['PERSISTENT', 'NON_PERSISTENT', 'ALL']).default('PERSISTENT') });

export function addNamespaceRoutes(routes: Routes, broker: Broker): void {
  routes.add('PUT', NAMESPACE, 'administer', async (request) => {
    const name = namespaceOf(request);
    const { bundles, replication_clusters, allowed_clusters, ...policies } =
      bodyOf(request, creationBody) ?? {};
    checkOnlyOurCluster(broker, 'replication_clusters', replication_clusters ?? []);
    checkOnlyOurCluster(broker, 'allowed_clusters', allowed_clusters ?? []);
    const inherited = (await broker.catalog.tenantSettings(name.tenant)) ?? DEFAULT_SETTINGS;
    const settings = keepingDiskless(settingsOfPolicies(policies, broker), inherited);
    const count = bundles?.boundaries?.length ? bundles.boundaries.length - 1 : bundles?.numBundles;
    await broker.admin.namespaces.create(name, count ? { bundles: count, settings } : { settings });
  });

  routes.add('GET', NAMESPACE, 'administer', async (request) => {
    const name = namespaceOf(request);
    const { bundles } = await broker.admin.namespaces.get(name);
    const settings = await broker.admin.settings.get({ level: 'namespace', name });
    return {
      bundles: describeBundles(bundles),
      replication_clusters: [broker.clusterName],
      auth_policies: { namespace_auth: describeGrants(await broker.admin.grants.list(name)) },
      ...describePolicies(settings, broker.clusterName),
    };
  });

  routes.add('DELETE', NAMESPACE, 'administer', async (request) => {
    await broker.admin.namespaces.delete(namespaceOf(request), flagOf(request, 'force'));
  });

  routes.add('GET', `${NAMESPACE}/bundles`, 'administer', async (request) => {
    return describeBundles((await broker.admin.namespaces.get(namespaceOf(request))).bundles);
  });

  routes.add(['GET', 'POST'], `${NAMESPACE}/replication`, 'administer', async (request) => {
    await broker.admin.namespaces.get(namespaceOf(request));
    if (request.method === 'GET') return [broker.clusterName];
    return checkOnlyOurCluster(broker, 'the body', bodyOf(request, clusters));
  });

  // A read-only broker serves this too, since it is how clients with an HTTP service URL follow a pattern.
  routes.add('GET', `${NAMESPACE}/topics`, 'consume', async (request) => {
    const { mode } = queryOf(request, topicsQuery);
    const topics = await broker.catalog.topics(namespaceOf(request));
    const unwanted = { PERSISTENT: true, NON_PERSISTENT: false, ALL: undefined }[mode];
    return topics.filter(({ name }) => Boolean(name.nonPersistent) !== unwanted).flatMap(partitionNamesOf);
  });

  routes.add('PUT', `${NAMESPACE}/unload`, 'operate', async (request) => {
    await broker.unloader.unloadNamespace(namespaceOf(request), optionOf(request, 'destinationBroker'));
  });

  routes.add('POST', `${NAMESPACE}/clearBacklog/:subscription?`, 'administer', async (request) => {
    const { admin } = broker;
    await onEachSubscription(admin, namespaceOf(request), subscriptionOf(request), (topic, subscription) =>
      admin.subscriptions.skipTo(topic, subscription, LATEST),
    );
  });

  routes.add('POST', `${NAMESPACE}/unsubscribe/:subscription`, 'administer', async (request) => {
    const { admin } = broker;
    await onEachSubscription(admin, namespaceOf(request), subscriptionOf(request), (topic, subscription) =>
      admin.subscriptions.delete(topic, subscription, false),
    );
  });
}

/** Under a namespace, its name is encoded only once. */
function subscriptionOf({ params: { subscription } }: Request): string | undefined {
  if (subscription !== undefined) checkClientName('subscription', subscription);
  return subscription;
}

/** Those of one name, or else all. What is deleted meanwhile is passed over. */
async function onEachSubscription(
  admin: Admin,
  namespace: NamespaceName,
  only: string | undefined,
  work: (topic: TopicName, subscription: string) => Promise<void>,
): Promise<void> {
  for (const { name } of await admin.topics.list(namespace)) {
    const subscriptions =
      only === undefined ? await admin.subscriptions.list(name).catch(unlessGone) : [only];
    for (const subscription of subscriptions ?? []) await work(name, subscription).catch(unlessGone);
  }
}

function unlessGone(error: unknown): undefined {
  if (!hasCode(error, 'TOPIC_NOT_FOUND') && !hasCode(error, 'SUBSCRIPTION_NOT_FOUND')) throw error;
}

/** Varve's bundles are numbered. Pulsar's clients expect ranges of a hash, so they are shown as equal ones. */
function describeBundles(numBundles: number): object {
  const width = Math.floor(HASH_SPACE / numBundles);
  const starts = Array.from({ length: numBundles }, (_, index) => index * width);
  const boundaries = [...starts, HASH_SPACE - 1].map((hash) => `0x${hash.toString(16).padStart(8, '0')}`);
  return { numBundles, boundaries };
}
