import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type PythonEnvironment, pythonWith } from '@varve/testing';
import { ProcessPerScenario } from './players.ts';
import { groupsIn, ScenarioProgram } from './scenario-program.ts';

const SOURCES = fileURLToPath(new URL('../../python', import.meta.url));

export function pythonWithClient(): Promise<PythonEnvironment> {
  return pythonWith(['pulsar-client==3.13.0', 'fastavro==1.14.0']);
}

export function pythonWithKafkaClient(): Promise<PythonEnvironment> {
  return pythonWith(['confluent-kafka==2.16.2']);
}

/** The scenarios in `e2e/python`, with PyPI's official client. */
export async function pythonScenarios(): Promise<ScenarioProgram> {
  const { python } = await pythonWithClient();
  const groups = groupsIn(join(SOURCES, 'scenarios'), '.py');
  return new ScenarioProgram(new ProcessPerScenario(python, ['-u', join(SOURCES, 'main.py')]), groups);
}
