// Plays the scenarios of kafkajs and @platformatic/kafka that the Vitest suite asks for, side by side.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { order } from './control.js';
import { kafkajsScenarios } from './kafkajs.js';
import { platformaticScenarios } from './platformatic.js';
import { Stage } from './stage.js';

const [kafkajsProject, platformaticProject] = process.argv.slice(2);

function load(project, name) {
  return createRequire(join(project, 'package.json'))(name);
}

function titled(client, scenarios) {
  return Object.entries(scenarios).map(([title, scenario]) => [`${client}: ${title}`, scenario]);
}

const scenarios = new Map([
  ...titled('kafkajs', kafkajsScenarios(load(kafkajsProject, 'kafkajs'))),
  ...titled('Platformatic', platformaticScenarios(load(platformaticProject, '@platformatic/kafka'))),
]);

/** Empty if it passed. */
async function failureOf(scenario) {
  const stage = new Stage(await order('shared'));
  try {
    await scenario(stage);
    return '';
  } catch (error) {
    return inspect(error, { depth: 6 });
  } finally {
    await stage.close();
  }
}

await order('offer', ...scenarios.keys());
for (;;) {
  const title = await order('next');
  void failureOf(scenarios.get(title)).then((failure) => order('verdict', title, failure));
}
