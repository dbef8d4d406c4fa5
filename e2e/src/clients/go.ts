import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { runGo, temporaryDirectory } from '@varve/testing';
import { ProcessPerScenario } from './players.ts';
import { ScenarioProgram } from './scenario-program.ts';

const SOURCES = fileURLToPath(new URL('../../go', import.meta.url));

/** The scenarios in `e2e/go`, with the official Go client. */
export async function goScenarios(): Promise<ScenarioProgram> {
  const program = await buildGoProgram();
  const { stdout } = await promisify(execFile)(program, ['groups']);
  return new ScenarioProgram(new ProcessPerScenario(program, []), stdout.trim().split('\n'));
}

export async function buildGoProgram(): Promise<string> {
  const program = join(temporaryDirectory(), 'scenarios');
  await runGo(SOURCES, 'build', ['-o', program, '.']);
  return program;
}
