import { readFileSync } from 'node:fs';
import { overridesSchema } from '@varve/broker';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { accessOptions } from '../src/config/access-options.ts';
import { bookieSchema } from '../src/config/bookie-options.ts';
import { brokerSchema, standaloneSchema } from '../src/config/broker-options.ts';
import { addToolCommands } from '../src/program/tools.ts';

const MANUAL = readFileSync(new URL('../../docs/standalone.md', import.meta.url), 'utf8');

const SETTINGS_MANUAL = readFileSync(new URL('../../docs/settings.md', import.meta.url), 'utf8');

const SECURITY_MANUAL = readFileSync(new URL('../../docs/security.md', import.meta.url), 'utf8');

/** Those of security have a page of their own. */
const ordinaryKeysOf = (schema) => Object.keys(schema.shape).filter((key) => !isOfSecurity(key));
const isOfSecurity = (key) =>
  key in accessOptions || /^(tls-|member-|metadata-auth|advertise-domain)/.test(key);

test('the page on security names all of its options', () => {
  const keys = [standaloneSchema, brokerSchema, bookieSchema].flatMap(({ shape }) => Object.keys(shape));
  expect(
    keys.filter(isOfSecurity).filter((key) => !new RegExp(`\`(--)?${key}[\` ]`).test(SECURITY_MANUAL)),
  ).toEqual([]);
});

test.each([
  ['options', MANUAL.split('\n## ').find((text) => text.startsWith('Options')), standaloneSchema],
  ['settings', SETTINGS_MANUAL, overridesSchema],
])("the manual's tables of %s list exactly what the code takes", (_, section, schema) => {
  const listed = [...section.matchAll(/^\| `([^`]+)` \|/gm)].map(([, key]) => key);
  expect(listed.sort()).toEqual(ordinaryKeysOf(schema).sort());
});

const CLUSTER_MANUAL = readFileSync(new URL('../../docs/cluster.md', import.meta.url), 'utf8');

test.each([
  ['Broker options', brokerSchema],
  ['Bookie options', bookieSchema],
])('the manual\'s "%s" name all that the code takes', (heading, schema) => {
  const section = CLUSTER_MANUAL.split('\n## ').find((text) => text.startsWith(heading));
  expect(ordinaryKeysOf(schema).filter((key) => !section.includes(`\`${key}\``))).toEqual([]);
});

const CLI_MANUAL = ['cli', 'planning', 'connectors']
  .map((page) => readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), 'utf8'))
  .join('');

test('the manual names every command and option that talks to a broker, and each has an example', () => {
  const program = new Command('varve');
  addToolCommands(program);
  const groups = program.commands.filter((command) => command.name() !== 'cluster');
  for (const command of groups.flatMap((each) => (each.commands.length > 0 ? each.commands : each))) {
    for (const word of [command.name(), ...command.options.map(({ long }) => long)]) {
      expect(CLI_MANUAL).toMatch(new RegExp(`[\` []${word}[\` \\]]`));
    }
    let help = '';
    const writeOut = (text) => {
      help += text;
    };
    command.configureOutput({ writeOut }).outputHelp();
    expect(help).toMatch(new RegExp(`Examples:\n.*varve .*${command.name()}`));
  }
});
