import { z } from 'zod';
import type { Right } from '../../access/rights.ts';
import type { Scope, SettingChanges } from '../../admin/settings.ts';
import type { Broker } from '../../broker.ts';
import { LEVELS } from '../../catalog/partition-info.ts';
import {
  DEFAULT_SETTINGS,
  overridesSchema,
  type SettingName,
  type SettingOverrides,
} from '../../catalog/topic-settings.ts';
import { NAMESPACE, type Operation, operation, type Resource, TENANT, TOPIC } from './operation.ts';

const NAMES = Object.keys(DEFAULT_SETTINGS) as SettingName[];

/** A quantity is checked by code, of which a JSON Schema can tell nothing. */
function documented(name: SettingName): z.ZodType {
  const byDefault = DEFAULT_SETTINGS[name];
  const type = typeof byDefault === 'number' ? { type: ['integer', 'string'] } : {};
  return overridesSchema.shape[name].unwrap().meta({ ...type, examples: [byDefault] });
}

function objectOf<T>(field: (name: SettingName) => z.ZodType): z.ZodType<T> {
  return z.strictObject(
    Object.fromEntries(NAMES.map((name) => [name, field(name).optional()])),
  ) as z.ZodType<T>;
}

export const newSettings = objectOf<SettingOverrides>(documented).meta({
  id: 'NewSettings',
  description: 'A duration or a size can have a unit, as in "7d" or "1GiB".',
});

const changes = objectOf<SettingChanges>((name) => documented(name).nullable()).meta({
  id: 'SettingChanges',
  description:
    'Null takes a setting away, so that it is inherited again. One that is left out stays as it is.',
});

const settings = z
  .record(
    z.string(),
    z.object({
      value: z.union([z.number(), z.string(), z.boolean()]),
      from: z.enum(['default', ...LEVELS]).describe('The level that sets it.'),
    }),
  )
  .meta({ id: 'Settings', description: 'Every setting, by name.' });

async function settingsOf({ inspector }: Broker, scope: Scope): Promise<z.input<typeof settings>> {
  const { effective, origins } = await inspector.settings.get(scope);
  return Object.fromEntries(
    NAMES.map((name) => [name, { value: effective[name], from: origins[name] ?? 'default' }]),
  );
}

function operationsOn<Name>(
  title: string,
  resource: Resource<Name>,
  scopeOf: (name: Name) => Scope,
  { toRead = 'administer', toChange = 'administer' }: { toRead?: Right; toChange?: Right } = {},
): Operation[] {
  return [
    operation('GET', resource, '/settings', {
      id: `get${title}Settings`,
      summary: 'The settings in force, and where each comes from',
      right: toRead,
      result: settings,
      run: (broker, name) => settingsOf(broker, scopeOf(name)),
    }),
    operation('PATCH', resource, '/settings', {
      id: `change${title}Settings`,
      summary: 'Set and unset settings, all or none',
      right: toChange,
      body: changes,
      result: settings,
      async run(broker, name, { body }) {
        await broker.admin.settings.change(scopeOf(name), body);
        return settingsOf(broker, scopeOf(name));
      },
    }),
  ];
}

export const settingOperations = [
  // A tenant's own settings are its limits, so they are not its admins' to change.
  ...operationsOn('Tenant', TENANT, (name) => ({ level: 'tenant', name }), { toChange: 'operate' }),
  ...operationsOn('Namespace', NAMESPACE, (name) => ({ level: 'namespace', name })),
  ...operationsOn('Topic', TOPIC, (name) => ({ level: 'topic', name }), { toRead: 'use' }),
];
