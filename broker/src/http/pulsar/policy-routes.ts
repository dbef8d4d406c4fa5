import type { Scope } from '../../admin/settings.ts';
import type { Broker } from '../../broker.ts';
import { jsonOf, namespaceOf, topicOf } from '../request.ts';
import { describeQuotas, quotaOfType } from './backlog-quotas.ts';
import { changesFor, keepingDiskless, type Mapping, type Policy, readPolicy, removalOf } from './policy.ts';
import { POLICIES } from './policy-table.ts';
import { flagOf, optionOf } from './queries.ts';
import { noSuchRoute, Refusal } from './refusals.ts';
import { NAMESPACE, type Request, type Routes, TOPIC } from './routes.ts';

export function addPolicyRoutes(routes: Routes, broker: Broker): void {
  for (const owner of [NAMESPACE, TOPIC]) {
    routes.add('GET', `${owner}/backlogQuotaMap`, 'administer', async (request) => {
      return describeQuotas(await broker.admin.settings.get(scopeOf(request)), flagOf(request, 'applied'));
    });

    routes.add('GET', `${owner}/:policy`, 'administer', async (request) => {
      const policy = policyOf(request);
      const scope = scopeOf(request);
      const applied = policy.isAlwaysApplied ?? flagOf(request, 'applied');
      const shown = readPolicy(policy, await broker.admin.settings.get(scope), applied);
      // Pulsar has no null for a boolean that it keeps as a primitive, at either level.
      return shown ?? (scope.level === 'namespace' || policy.unset === false ? policy.unset : undefined);
    });

    routes.add(['POST', 'PUT'], `${owner}/:policy`, 'administer', async (request) => {
      const [mapping, given] = [mappingOf(request), givenValueOf(request)];
      const scope = changedScopeOf(request);
      const { own, effective } = await broker.admin.settings.get(scope);
      const changes = changesFor(mapping, String(request.params.policy), given, broker, own);
      await broker.admin.settings.change(scope, keepingDiskless(changes, effective));
    });

    routes.add('DELETE', `${owner}/:policy`, 'administer', async (request) => {
      const mapping = mappingOf(request);
      await removePolicy(broker, changedScopeOf(request), mapping);
    });
  }
}

export async function removePolicy({ admin }: Broker, scope: Scope, mapping: Mapping): Promise<void> {
  const { effective } = await admin.settings.get(scope);
  await admin.settings.change(scope, keepingDiskless(removalOf(mapping), effective));
}

function scopeOf(request: Request): Scope {
  if (request.params.topic === undefined) return { level: 'namespace', name: namespaceOf(request) };
  return { level: 'topic', name: topicOf(request) };
}

function changedScopeOf(request: Request): Scope {
  const scope = scopeOf(request);
  if (scope.level !== 'topic' || scope.name.partition === undefined) return scope;
  throw new Refusal(
    'preconditionFailed',
    `a partition has its topic's policies; name the topic ${scope.name.topic}`,
  );
}

function policyOf(request: Request): Policy {
  const level = request.params.topic === undefined ? 'namespace' : 'topic';
  const found = POLICIES.find(({ route }) => route[level] === request.params.policy);
  if (found) return found;
  throw noSuchRoute(request);
}

function mappingOf(request: Request): Mapping {
  if (request.params.policy !== 'backlogQuota') return policyOf(request);
  return quotaOfType('backlogQuotaType', optionOf(request, 'backlogQuotaType'));
}

/** A topic's TTL comes in the query, and everything else in the body. */
function givenValueOf(request: Request): unknown {
  const inQuery = request.params.policy === 'messageTTL' ? optionOf(request, 'messageTTL') : undefined;
  if (inQuery === undefined) return jsonOf(request.body);
  return /^-?\d+$/.test(inQuery) ? Number(inQuery) : inQuery;
}
