import { fileURLToPath } from 'node:url';
import { pythonWith } from '@varve/testing';
import { ScenarioProgram } from './scenario-program.ts';

const MAIN = fileURLToPath(new URL('../../python/main.py', import.meta.url));

/** The scenarios in `e2e/python`, with PyPI's official client. */
export async function pythonScenarios(): Promise<ScenarioProgram> {
  const { python } = await pythonWith(['pulsar-client==3.13.0']);
  return new ScenarioProgram(python, ['-u', MAIN]);
}
