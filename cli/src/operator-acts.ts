import { hostname } from 'node:os';
import { change, type Records, type RecordType } from '@varve/metadata';
import { hasCode, Refresher, type Runtime, type Teardown } from '@varve/runtime';
import { z } from 'zod';

// Commands that are given --metadata pass no broker. They leave word in the metadata, and brokers log that.

const ACTS_PATH = '/operator-acts';
const KEPT_ACTS = 100;
const MAX_ACTION_LENGTH = 500;

const actSchema = z.object({ id: z.string(), at: z.int(), by: z.string(), action: z.string() });
type Act = z.infer<typeof actSchema>;

export const actsRecord: RecordType<Act[]> = { name: 'operator acts', format: 1, schema: z.array(actSchema) };

/** Who is running this command, by its own account. */
export function operatorName(): string {
  return `${process.env.USER ?? 'someone'}@${hostname()}`;
}

/** It comes before the work, so that a crash cannot leave a change with no record. */
export async function recordAct({ clock, random }: Runtime, records: Records, action: string): Promise<void> {
  const act = {
    id: random.bytes(8).toString('hex'),
    at: Math.floor(clock.now()),
    by: operatorName(),
    action: action.slice(0, MAX_ACTION_LENGTH),
  };
  for (;;) {
    const known = await records.getLatest(actsRecord, ACTS_PATH);
    if (known?.value.some(({ id }) => id === act.id)) return;
    const acts = [...(known?.value ?? []), act].slice(-KEPT_ACTS);
    if (await records.tryCommit(ACTS_PATH, [change.put(actsRecord, ACTS_PATH, acts, known?.version)])) return;
  }
}

/** Puts each act from now on in this broker's audit trail. */
export async function auditActs({ logger }: Runtime, records: Records, teardown: Teardown): Promise<void> {
  let seen: Set<string> | undefined;
  const refresher = new Refresher(async () => {
    const acts = (await records.get(actsRecord, ACTS_PATH))?.value ?? [];
    for (const { id, by, action } of acts) {
      if (seen && !seen.has(id)) logger.audit({ by, action }, 'a command changed the metadata');
    }
    seen = new Set(acts.map(({ id }) => id));
  });
  const look = (): Promise<void> =>
    refresher.run().catch((err: unknown) => {
      if (!hasCode(err, 'METADATA_CLOSED')) logger.warn({ err }, "could not read the operators' acts");
    });
  const watch = records.store.watch(ACTS_PATH, () => void look());
  teardown.add(() => watch.cancel());
  await look();
}
