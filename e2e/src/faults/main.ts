// Fault runs on real processes. docs/durability.md describes them.
import { randomInt } from 'node:crypto';
import { createWriteStream, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { countDuplicates } from '../traffic/checker.ts';
import { eventsOf, type History } from '../traffic/history.ts';
import { JavaClients } from '../traffic/java-clients.ts';
import { runFaults } from './fault-run.ts';

const USAGE = 'usage: npm run faults -- [--minutes 0.1..1440] [--seed WHOLE_NUMBER]';
/** A history is held in memory, so a long run is several, each with a new cluster and the next seed. */
const MOST_MINUTES_PER_CLUSTER = 5;

const optionsSchema = z.object({
  minutes: z.coerce.number().min(0.1).max(1440).default(5),
  seed: z.coerce
    .number()
    .int()
    .nonnegative()
    .default(randomInt(2 ** 31)),
});

function readOptions(): z.infer<typeof optionsSchema> {
  try {
    const { values } = parseArgs({ options: { minutes: { type: 'string' }, seed: { type: 'string' } } });
    return optionsSchema.parse(values);
  } catch {
    console.error(USAGE);
    return process.exit(2);
  }
}

/** With the time as the servers' logs have it. */
function say(line: string): void {
  console.log(`${new Date().toISOString()} ${line}`);
}

function summaryOf(history: History): string {
  const kinds = ['fault', 'confirmed', 'failed', 'received', 'acked', 'error'] as const;
  const counts = kinds.map((kind) => `${kind} ${eventsOf(history, kind).length}`);
  return `${counts.join(', ')}, stored twice ${countDuplicates(history)}`;
}

function* linesOf(history: History): Generator<string> {
  for (const event of history) yield `${JSON.stringify(event)}\n`;
}

async function passes(clients: JavaClients, seed: number, minutes: number): Promise<boolean> {
  const logDirectory = mkdtempSync(join(tmpdir(), `varve-faults-${seed}-`));
  say(`seed ${seed} for ${minutes} min, with the logs in ${logDirectory}`);
  const clientLog = createWriteStream(join(logDirectory, 'clients.log'));
  const unfollow = clients.jvm.follow((text) => clientLog.write(text));
  const { history, violations } = await runFaults(clients, {
    seed,
    seconds: minutes * 60,
    logDirectory,
    say,
  });
  unfollow();
  clientLog.end();
  say(summaryOf(history));
  if (violations.length === 0) return true;
  await pipeline(linesOf(history), createWriteStream(join(logDirectory, 'history.jsonl')));
  for (const { rule, detail } of violations) console.error(`${rule}: ${detail}`);
  console.error(`Failed. For the same faults: npm run faults -- --minutes ${minutes} --seed ${seed}`);
  return false;
}

const { minutes, seed } = readOptions();
const runs = Math.ceil(minutes / MOST_MINUTES_PER_CLUSTER);
const clients = await JavaClients.start();
for (let run = 0; run < runs; run++) {
  if (!(await passes(clients, seed + run, minutes / runs))) process.exit(1);
}
await clients.close();
say('Passed');
