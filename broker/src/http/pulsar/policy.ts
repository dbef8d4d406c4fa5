import type { z } from 'zod';
import type { SettingChanges, SettingsView } from '../../admin/settings.ts';
import { isDiskless, type SettingName, type TopicSettings } from '../../catalog/topic-settings.ts';
import { Refusal } from './refusals.ts';

export interface ClusterFacts {
  readonly clusterName: string;
  readonly objectStoreUrl: string | undefined;
}

/** One of Pulsar's bodies, as a view of some of our settings. */
export interface Mapping<Body = unknown> {
  readonly settings: readonly SettingName[];
  readonly body: z.ZodType<Body>;
  /** Refuses a body that asks for what this cluster lacks. */
  check?(body: Body, cluster: ClusterFacts): void;
  /** @param own what the same level has set so far */
  toSettings(body: Body, own: SettingsView['own']): SettingChanges;
  fromSettings(settings: TopicSettings): Body;
}

export interface Policy<Body = unknown> extends Mapping<Body> {
  /** The last segment of its path, at each level where Pulsar has it. */
  readonly route: { readonly namespace: string; readonly topic?: string };
  /** Where it is in a namespace's document of all its policies. */
  readonly field: string;
  /** That document holds it under the cluster's name. */
  readonly isPerCluster?: boolean;
  /** What Pulsar shows for a namespace that does not set it, if that is not nothing. */
  readonly unset?: Body;
  /** Its route shows what is in force, wherever that was set. */
  readonly isAlwaysApplied?: boolean;
}

// These two tie a definition's functions to the type of its body.
export const mapping = <Body>(definition: Mapping<Body>): Mapping => definition;
export const policy = <Body>(definition: Policy<Body>): Policy => definition;

/** Nothing if this level does not set it, unless the one that is `applied` is wanted. */
export function readPolicy(mapped: Mapping, { own, effective }: SettingsView, applied: boolean): unknown {
  const isSetHere = mapped.settings.some((name) => own[name] !== undefined);
  return applied || isSetHere ? mapped.fromSettings(effective) : undefined;
}

/** @param what names the value in a refusal */
export function changesFor(
  mapped: Mapping,
  what: string,
  given: unknown,
  cluster: ClusterFacts,
  own: SettingsView['own'] = {},
): SettingChanges {
  const parsed = mapped.body.safeParse(given);
  if (parsed.success) {
    mapped.check?.(parsed.data, cluster);
    return mapped.toSettings(parsed.data, own);
  }
  const [issue] = parsed.error.issues;
  const field = [what, ...(issue?.path ?? [])].join('.');
  throw new Refusal('preconditionFailed', `${field} is invalid: ${issue?.message}`);
}

/** Pulsar's policies know only `ledger` and `tiered`, so they leave the class alone where it is diskless. */
export function keepingDiskless<Changes extends SettingChanges>(
  changes: Changes,
  present: TopicSettings,
): Omit<Changes, 'storage.class'> {
  const { 'storage.class': _, ...others } = changes;
  return isDiskless(present) ? others : changes;
}

export function removalOf({ settings }: Mapping): SettingChanges {
  return Object.fromEntries(settings.map((name) => [name, null]));
}
