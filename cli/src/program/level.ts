import type { Admin, Settings } from '@varve/client';
import { SetupError } from '@varve/runtime';
import type { Command } from 'commander';
import { flag } from '../config/options.ts';
import { setOption, unsetOption } from '../config/tool-options.ts';
import { remark } from '../output/streams.ts';
import { table } from '../output/table.ts';
import { settingValue } from '../output/words.ts';
import { addTool } from './tool.ts';

export interface Level {
  readonly noun: 'tenant' | 'namespace' | 'topic';
  readonly example: string;
  readonly forceHelp: string;
}

/** The commands that tenants, namespaces and topics have in common. */
export function addLevelCommands(parent: Command, { noun, example, forceHelp }: Level): void {
  const levelOf = (admin: Admin): Admin[`${typeof noun}s`] => admin[`${noun}s`];

  addTool(parent, {
    usage: `settings <${noun}>`,
    description: 'list every setting in force, and where it comes from',
    examples: [`varve ${noun} settings ${example}`],
    async run(admin, _, name = '') {
      const settings = await levelOf(admin).settings(name);
      return { json: settings, text: settingsTable(Object.entries(settings)) };
    },
  });

  addTool(parent, {
    usage: `set <${noun}>`,
    description: 'change settings, with clients connected',
    examples: [
      `varve ${noun} set ${example} --set retention.ms=7d --set retention.bytes=1GiB`,
      `varve ${noun} set ${example} --unset retention.ms`,
    ],
    options: { set: setOption, unset: unsetOption },
    async run(admin, { set, unset }, name = '') {
      const both = unset.find((key) => key in set);
      if (both) throw new SetupError(`${both} is in both --set and --unset`, 'leave it out of one');
      const changes = { ...set, ...Object.fromEntries(unset.map((key) => [key, null])) };
      if (Object.keys(changes).length === 0) {
        throw new SetupError('there is nothing to change', 'give --set key=value or --unset key');
      }
      const settings = await levelOf(admin).set(name, changes);
      if (noun === 'topic') warnOfIdleSettings(settings);
      return {
        json: settings,
        text: settingsTable(Object.entries(settings).filter(([key]) => key in changes)),
      };
    },
  });

  addTool(parent, {
    usage: `delete <${noun}>`,
    description: `delete a ${noun} for good`,
    examples: [`varve ${noun} delete ${example}`],
    options: { force: flag(forceHelp) },
    async run(admin, { force }, name = '') {
      await levelOf(admin).delete(name, { force });
      return { json: { deleted: name }, text: `Deleted the ${noun} ${name}` };
    },
  });
}

export function warnOfIdleSettings(settings: Settings): void {
  const isIdle = settings['table.enable']?.value === true && settings['storage.class']?.value === 'ledger';
  if (isIdle) remark('Warning: table.enable does nothing until storage.class is tiered or diskless.');
}

/** Those that the level sets or inherits from a tenant or a namespace. */
export function describeSettings(settings: Settings): string {
  const chosen = Object.entries(settings).filter(([, { from }]) => from !== 'default' && from !== 'cluster');
  return chosen.length > 0 ? settingsTable(chosen) : "It has the cluster's settings.";
}

function settingsTable(settings: readonly [string, Settings[string]][]): string {
  return table(
    ['SETTING', 'VALUE', 'FROM'],
    settings.map(([name, { value, from }]) => [name, settingValue(name, value), from]),
  );
}
