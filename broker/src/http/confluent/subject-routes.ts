import type { HistoryEntry, Schema } from '../../schemas/schema-records.ts';
import type { Subject } from '../../schemas/subject-names.ts';
import { type AddRoute, type Call, FIRST_VERSION, numberOf, schemaNotFound } from './call.ts';
import { describeSchema, describeVersion, givenSchema } from './schema-bodies.ts';

const SUBJECT = '/subjects/:subject';
const VERSION = `${SUBJECT}/versions/:version`;

export function addSubjectRoutes(route: AddRoute): void {
  route('GET', '/subjects', listSubjects);
  route('POST', `${SUBJECT}/versions`, register);

  route('POST', SUBJECT, async (call) => {
    const subject = await call.subject('use');
    const entries = await call.entriesOf(subject);
    const { schema } = await givenSchema(call);
    return describeVersion(call, subject, (await matchAmong(call, entries, schema)) ?? schemaNotFound());
  });

  route('GET', `${SUBJECT}/versions`, async (call) =>
    call.page((await call.entriesOf(await call.subject('use'))).map(numberOf)),
  );

  route('GET', VERSION, async (call) => {
    const subject = await call.subject('use');
    return describeVersion(call, subject, await call.entryOf(subject));
  });

  route('GET', `${VERSION}/schema`, async (call) => {
    const subject = await call.subject('use');
    return (await describeSchema(call, subject, await call.entryOf(subject))).schema;
  });

  route('GET', `${VERSION}/referencedby`, async (call) => {
    const target = await call.entryOf(await call.subject('use'), true);
    const ids: number[] = [];
    for (const { subject, entry } of await call.subjects.referrersOf(call.namespace, [target], false)) {
      if (await call.mayUse(subject)) ids.push(await call.idOf(subject, entry));
    }
    return call.page(ids.sort((a, b) => a - b));
  });

  route('POST', `/compatibility${SUBJECT}/versions`, async (call) => test(call, await call.subject('use')));

  route('POST', `/compatibility${VERSION}`, async (call) => {
    const subject = await call.subject('use');
    const isFirst =
      call.params.version === 'latest' && (await call.subjects.entriesOf(subject, false)).length === 0;
    return test(call, subject, isFirst ? undefined : await call.entryOf(subject, false));
  });
}

/** A grant on one topic shows its subjects. A caller who may see none is refused, whether or not there are any. */
async function listSubjects(call: Call): Promise<string[]> {
  const { namespace, subjects } = call;
  const names: string[] = [];
  for (const subject of await subjects.list(namespace, call.flag('deleted'))) {
    if (await call.mayUse(subject)) names.push(subject.name);
  }
  if (names.length === 0) {
    await call.require({ right: 'use', place: namespace });
    await call.broker.catalog.namespace(namespace);
  }
  // Java asks for the subjects of every context in this way.
  const prefix = call.option('subjectPrefix')?.replace(/^:\*:/, '') ?? '';
  return call.page(names.filter((name) => name.startsWith(prefix)).sort());
}

/** A serializer registers its schema each time that it starts, so a known one needs no broker that writes. */
async function register(call: Call): Promise<object> {
  const { broker, subjects } = call;
  const subject = await call.subject('produce');
  const { schema, uses } = await givenSchema(call);
  for (;;) {
    const known = await matchAmong(call, await subjects.entriesOf(subject, false), schema);
    if (known) return { id: await call.idOf(subject, known) };
    broker.checkWritable('add schemas');
    await broker.schemas.upload(subject.holder, schema, { uses, countedFrom: FIRST_VERSION });
  }
}

async function test(call: Call, { holder }: Subject, only?: HistoryEntry): Promise<object> {
  const { schema } = await givenSchema(call);
  const { refusal } = await call.broker.schemas.test(holder, schema, { only, countedFrom: FIRST_VERSION });
  const messages = refusal === undefined ? [] : [refusal];
  return { is_compatible: refusal === undefined, ...(call.flag('verbose') && { messages }) };
}

async function matchAmong(
  call: Call,
  entries: readonly HistoryEntry[],
  schema: Schema,
): Promise<HistoryEntry | undefined> {
  const fingerprint = await call.broker.schemas.fingerprintOf(schema);
  return entries.findLast((entry) => entry.fingerprint === fingerprint);
}
