import { z } from 'zod';
import { unlessGone } from '../../admin/partitions.ts';
import type { TopicRecord } from '../../catalog/catalog-records.ts';
import { quote } from '../../catalog/names.ts';
import { settingsFrom } from '../../catalog/partition-info.ts';
import type { Compatibility } from '../../schemas/schema-rules.ts';
import { isTopicsOwn, type Subject } from '../../schemas/subject-names.ts';
import { bodyOf } from '../request.ts';
import type { AddRoute, Call } from './call.ts';
import { RegistryError } from './refusals.ts';

const SETTING = 'schema.compatibility';
/** Confluent has no word for the last. */
const LEVELS: Record<Compatibility, string> = {
  'always-compatible': 'NONE',
  backward: 'BACKWARD',
  'backward-transitive': 'BACKWARD_TRANSITIVE',
  forward: 'FORWARD',
  'forward-transitive': 'FORWARD_TRANSITIVE',
  full: 'FULL',
  'full-transitive': 'FULL_TRANSITIVE',
  'always-incompatible': 'ALWAYS_INCOMPATIBLE',
};
const configShape = z.looseObject({ compatibility: z.string().nullish() });

/** Confluent's global level is the namespace's `schema.compatibility`, and that of `T-value` is the topic's. */
export function addConfigRoutes(route: AddRoute): void {
  route('GET', '/config', async (call) => {
    await call.require({ right: 'use', place: call.namespace });
    return describe(await ruleOfNamespace(call));
  });

  route('PUT', '/config', async (call) => {
    await call.require({ right: 'administer', place: call.namespace });
    const rule = givenRule(call);
    await setOnNamespace(call, rule);
    return { compatibility: LEVELS[rule] };
  });

  route('DELETE', '/config', async (call) => {
    await call.require({ right: 'administer', place: call.namespace });
    const before = await ruleOfNamespace(call);
    await setOnNamespace(call, null);
    return describe(before);
  });

  route('GET', '/config/:subject', async (call) => {
    const subject = await call.subject('use');
    const isInheritedWanted = call.flag('defaultToGlobal');
    return describe(
      await (isInheritedWanted
        ? call.broker.schemas.compatibilityOf(subject.holder)
        : ownRule(call, subject)),
    );
  });

  route('PUT', '/config/:subject', async (call) => {
    const subject = await call.subject('administer');
    const rule = givenRule(call);
    await setOnSubject(call, subject, rule);
    return { compatibility: LEVELS[rule] };
  });

  route('DELETE', '/config/:subject', async (call) => {
    const subject = await call.subject('administer');
    const before = await ownRule(call, subject);
    await setOnSubject(call, subject, undefined);
    return describe(before);
  });

  route('GET', '/mode', async ({ broker }) => ({ mode: broker.readOnly ? 'READONLY' : 'READWRITE' }));
}

function describe(rule: Compatibility): object {
  return { compatibilityLevel: LEVELS[rule] };
}

function givenRule({ request }: Call): Compatibility {
  const { compatibility, ...others } = bodyOf(request, configShape);
  const [other] = Object.entries(others).find(([, value]) => value !== null) ?? [];
  if (other !== undefined)
    throw new RegistryError('NOT_PERMITTED', `${quote(other)} is not supported; only compatibility is`);
  const rule = (Object.keys(LEVELS) as Compatibility[]).find(
    (each) => LEVELS[each] === compatibility?.toUpperCase(),
  );
  if (rule) return rule;
  throw new RegistryError(
    'INVALID_COMPATIBILITY',
    `compatibility must be one of ${Object.values(LEVELS).join(', ')}`,
  );
}

async function ruleOfNamespace({ broker, namespace }: Call): Promise<Compatibility> {
  return settingsFrom(await broker.catalog.levelsAbove(namespace))[SETTING];
}

function setOnNamespace({ broker, namespace }: Call, rule: Compatibility | null): Promise<void> {
  return broker.admin.settings.change({ level: 'namespace', name: namespace }, { [SETTING]: rule });
}

async function ownRule(call: Call, subject: Subject): Promise<Compatibility> {
  const topic = await topicOf(call, subject);
  const rule =
    topic?.settings[SETTING] ?? (await call.broker.schemas.store.history(subject.holder)).compatibility;
  if (rule) return rule;
  throw new RegistryError(
    'COMPATIBILITY_NOT_SET',
    `the subject ${quote(subject.name)} has no level of its own`,
  );
}

/** With no topic to keep it, the subject's history does. */
async function setOnSubject(call: Call, subject: Subject, rule: Compatibility | undefined): Promise<void> {
  const { settings } = call.broker.admin;
  const topic = await topicOf(call, subject);
  if (topic) await settings.change({ level: 'topic', name: subject.holder }, { [SETTING]: rule ?? null });
  await call.subjects.setCompatibility(subject, topic ? undefined : rule);
}

async function topicOf({ broker }: Call, { holder }: Subject): Promise<TopicRecord | undefined> {
  return isTopicsOwn(holder) ? unlessGone(broker.catalog.topic(holder)) : undefined;
}
