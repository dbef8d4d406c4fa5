import { change } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import pLimit from 'p-limit';
import { BrokerError } from '../broker-error.ts';
import { DEFAULT_BUNDLES } from '../catalog/catalog.ts';
import { namespacePath, namespaceRecord, namespacesPath, tenantRecord } from '../catalog/catalog-records.ts';
import {
  formatNamespaceName,
  formatTopicName,
  type NamespaceName,
  type TopicName,
} from '../catalog/names.ts';
import { MAX_TOPICS_IN_PAGE } from '../catalog/topic-lister.ts';
import type { SettingOverrides } from '../catalog/topic-settings.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import { usedBundles } from '../ownership/bundle-records.ts';
import { type AdminContext, commitPlan, readLatest } from './admin-context.ts';
import { checkRoomBeside, namesIn, namespacePlace, tenantPlace } from './places.ts';
import { checkSettings } from './settings.ts';
import type { Topics } from './topics.ts';

/** Deleting a topic takes one commit, which has a record for each of its bundles. */
export const MAX_BUNDLES = 1024;
/** One would do, but for a topic that is deleted between its listing and its reading. */
const TOPICS_SAMPLED = 100;
const DELETIONS_AT_ONCE = 8;

export interface NamespaceInfo {
  readonly bundles: number;
  readonly settings: SettingOverrides;
}

export class Namespaces {
  constructor(
    private readonly context: AdminContext,
    private readonly topics: Topics,
  ) {}

  async list(tenant: string): Promise<NamespaceName[]> {
    await readLatest(this.context, tenantPlace(tenant));
    return (await namesIn(this.context, namespacesPath(tenant))).map((namespace) => ({ tenant, namespace }));
  }

  async get(name: NamespaceName): Promise<NamespaceInfo> {
    const { bundles, settings } = (await readLatest(this.context, namespacePlace(name))).value;
    return { bundles, settings };
  }

  async create(name: NamespaceName, info: Partial<NamespaceInfo>): Promise<void> {
    const { bundles = DEFAULT_BUNDLES, settings = {} } = info;
    if (!Number.isInteger(bundles) || bundles < 1 || bundles > MAX_BUNDLES) {
      throw new BrokerError(
        'NOT_ALLOWED',
        `bundles is invalid: use a whole number, from 1 to ${MAX_BUNDLES}`,
      );
    }
    const tenant = tenantPlace(name.tenant);
    await commitPlan(this.context, tenant, async ({ value, version }) => {
      const above = { cluster: this.context.catalog.clusterSettings.overrides, tenant: value.settings };
      checkSettings(this.context, above, 'namespace', settings);
      const siblings = await namesIn(this.context, namespacesPath(name.tenant));
      if (siblings.includes(name.namespace)) {
        throw new BrokerError('ALREADY_EXISTS', `the namespace ${formatNamespaceName(name)} exists already`);
      }
      checkRoomBeside(siblings, 'namespaces in one tenant');
      return [
        change.put(tenantRecord, tenant.path, value, version),
        change.create(namespaceRecord, namespacePlace(name).path, { bundles, settings }),
      ];
    });
  }

  /**
   * One that fails part of the way leaves the namespace closed to new topics, and can be repeated.
   * @param force deletes its topics too
   */
  async delete(name: NamespaceName, force: boolean): Promise<void> {
    const { catalog, owners, records } = this.context;
    const place = namespacePlace(name);
    if (!force) await this.checkEmpty(name);
    await this.setDeleting(name, true);
    try {
      if (!force) await this.checkEmpty(name);
    } catch (error) {
      await this.setDeleting(name, false);
      throw error;
    }

    const limit = pLimit(DELETIONS_AT_ONCE);
    let after: TopicName | undefined;
    do {
      const { topics, next } = await catalog.topicPage(name, { after, limit: MAX_TOPICS_IN_PAGE });
      await limit.map(topics, (topic) => this.topics.delete(topic.name, true).catch(ignoreMissingTopic));
      after = next;
    } while (after);
    await limit.map(await usedBundles(records, name), (bundle) => owners.tidy(bundle, true));
    const contents = await unlessCutOff(records.store, () => records.children(namespacePath(name)));
    for (const folder of contents.filter((each) => each !== 'bundles')) {
      await unlessCutOff(records.store, () => this.deleteTree(`${namespacePath(name)}/${folder}`));
    }
    await commitPlan(this.context, place, ({ version }) => [change.delete(place.path, version)]);
  }

  private async checkEmpty(name: NamespaceName): Promise<void> {
    const [topic] = (await this.context.catalog.topicPage(name, { limit: TOPICS_SAMPLED })).topics;
    if (!topic) return;
    const problem = `the namespace ${formatNamespaceName(name)} still has topics, such as ${formatTopicName(topic.name)}`;
    throw new BrokerError('NOT_EMPTY', `${problem}; delete them first, or use force`);
  }

  private async setDeleting(name: NamespaceName, deleting: boolean): Promise<void> {
    const place = namespacePlace(name);
    await commitPlan(this.context, place, ({ value, version }) => [
      change.put(namespaceRecord, place.path, { ...value, deleting }, version),
    ]);
  }

  private async deleteTree(path: string): Promise<void> {
    const { records } = this.context;
    const limit = pLimit(DELETIONS_AT_ONCE);
    await limit.map(await records.children(path), (child) => this.deleteTree(`${path}/${child}`));
    const version = await records.latestVersion(path);
    if (version !== undefined) await records.tryCommit(path, [change.delete(path, version)]);
  }
}

function ignoreMissingTopic(error: unknown): void {
  if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
}
