import { MAX_SCHEMA_ID } from '../../schemas/schema-records.ts';
import type { SubjectEntry } from '../../schemas/subjects.ts';
import { type AddRoute, type Call, numberOf, schemaNotFound } from './call.ts';
import { describeSchema, SCHEMA_TYPES, type SchemaBody } from './schema-bodies.ts';

const ID = '/schemas/ids/:id';

export function addIdRoutes(route: AddRoute): void {
  route('GET', '/schemas/types', async () => SCHEMA_TYPES);
  route('GET', ID, schemaOf);
  route('GET', `${ID}/schema`, async (call) => (await schemaOf(call)).schema);

  route('GET', `${ID}/subjects`, async (call) => {
    const versions = await versionsOf(call, call.flag('deleted'));
    return [...new Set(versions.map(({ subject }) => subject.name))];
  });

  route('GET', `${ID}/versions`, async (call) => {
    const versions = await versionsOf(call, call.flag('deleted'));
    return versions.map(({ subject, entry }) => ({ subject: subject.name, version: numberOf(entry) }));
  });
}

async function schemaOf(call: Call): Promise<SchemaBody> {
  const { subject, entry } = (await versionsOf(call, true)).at(-1) ?? schemaNotFound();
  return describeSchema(call, subject, entry);
}

/** An id that the caller may not use is refused as one that does not exist, so guessing tells nothing. */
async function versionsOf(call: Call, withDeleted: boolean): Promise<SubjectEntry[]> {
  const id = /^\d{1,10}$/.test(call.params.id ?? '') ? Number(call.params.id) : 0;
  const subject =
    id > 0 && id <= MAX_SCHEMA_ID ? await call.subjects.holderOf(call.namespace, id) : undefined;
  if (!subject || !(await call.mayUse(subject))) return schemaNotFound();
  const entries = await call.subjects.entriesOf(subject, withDeleted);
  return entries.filter((entry) => entry.id === id).map((entry) => ({ subject, entry }));
}
