import type * as Translation from '@varve/protocol/schema/registry';
import { toError } from '@varve/runtime';
import { z } from 'zod';
import { quote } from '../../catalog/names.ts';
import { invalidSchema, refusingBadInput } from '../../schemas/schema-parser.ts';
import type { HistoryEntry, Schema, SchemaReference } from '../../schemas/schema-records.ts';
import type { Subject } from '../../schemas/subject-names.ts';
import { bodyOf } from '../request.ts';
import { type Call, numberOf, schemaNotFound } from './call.ts';
import { RegistryError } from './refusals.ts';

export const SCHEMA_TYPES = ['AVRO', 'JSON', 'PROTOBUF'] as const;
/** Their ids are in the subject's history, which has to fit one record with all of its versions. */
const MAX_REFERENCES = 50;
const LATEST = -1;

const unsupported = z.null('it is not supported').optional();
const unchosen = z.int().max(0, 'only the registry chooses it').nullish();
const givenShape = z.object({
  schema: z.string().min(1),
  schemaType: z.enum(SCHEMA_TYPES).nullish(),
  references: z
    .array(z.object({ name: z.string().min(1), subject: z.string(), version: z.int() }))
    .max(MAX_REFERENCES)
    .nullish(),
  metadata: unsupported,
  ruleSet: unsupported,
  id: unchosen,
  version: unchosen,
});

export interface GivenSchema {
  readonly schema: Schema;
  /** The ids of its references. */
  readonly uses: number[] | undefined;
}

export interface SchemaBody {
  readonly schemaType?: Translation.SchemaType;
  readonly references?: readonly SchemaReference[];
  readonly schema: string;
}

let loading: Promise<typeof Translation> | undefined;

/** A broker that no Kafka client brings a schema to never loads it. */
export function loadTranslation(): Promise<typeof Translation> {
  loading ??= import('@varve/protocol/schema/registry');
  return loading;
}

/** The schema in the request's body, with its references resolved into it. */
export async function givenSchema(call: Call): Promise<GivenSchema> {
  const given = readBody(call);
  const resolved = [];
  for (const reference of given.references ?? []) resolved.push(await resolve(call, reference));
  const { selfContained } = await loadTranslation();
  const referenced = resolved.map(({ reference, definition }) => ({ name: reference.name, definition }));
  const definition = refusingBadInput(() =>
    selfContained(given.schemaType ?? 'AVRO', given.schema, referenced),
  );
  const hasReferences = resolved.length > 0;
  const schema = {
    definition,
    properties: [],
    source: definition.text === given.schema ? undefined : given.schema,
    references: hasReferences ? resolved.map(({ reference }) => reference) : undefined,
  };
  return { schema, uses: hasReferences ? resolved.map(({ id }) => id) : undefined };
}

/** As Confluent does, it leaves out the type if that is Avro. */
export async function describeSchema(call: Call, subject: Subject, entry: HistoryEntry): Promise<SchemaBody> {
  const { definition, source, references } = await storedSchema(call, subject, entry);
  const { schemaTypeOf, sourceFor } = await loadTranslation();
  const schemaType = schemaTypeOf(definition);
  if (!schemaType || definition.format === 'key-value') {
    const what = `version ${numberOf(entry)} of ${quote(subject.name)}`;
    throw new RegistryError(
      'INVALID_SCHEMA',
      `${what} has the format ${definition.format}, which only Pulsar's clients read`,
    );
  }
  const format = call.option('format');
  if (format === 'resolved' && schemaType === 'AVRO') return { schema: definition.text };
  return {
    ...(schemaType !== 'AVRO' && { schemaType }),
    ...(references && { references }),
    schema: refusingBadInput(() => sourceFor(definition, source, format === 'serialized')),
  };
}

export async function describeVersion(call: Call, subject: Subject, entry: HistoryEntry): Promise<object> {
  const body = await describeSchema(call, subject, entry);
  return { subject: subject.name, version: numberOf(entry), id: await call.idOf(subject, entry), ...body };
}

function readBody({ request }: Call): z.infer<typeof givenShape> {
  try {
    return bodyOf(request, givenShape);
  } catch (error) {
    throw new RegistryError('INVALID_SCHEMA', toError(error).message);
  }
}

async function resolve(
  call: Call,
  reference: SchemaReference,
): Promise<{ reference: SchemaReference; id: number; definition: Schema['definition'] }> {
  const subject = await call.subject('use', reference.subject);
  const entries = await call.subjects.entriesOf(subject, false);
  const { version } = reference;
  const entry = version === LATEST ? entries.at(-1) : entries.find((each) => numberOf(each) === version);
  if (!entry)
    throw invalidSchema(`it refers to version ${version} of ${quote(subject.name)}, and there is none`);
  const { definition } = await storedSchema(call, subject, entry);
  return {
    reference: { ...reference, version: numberOf(entry) },
    id: await call.idOf(subject, entry),
    definition,
  };
}

async function storedSchema({ broker }: Call, { holder }: Subject, entry: HistoryEntry): Promise<Schema> {
  return (await broker.schemas.store.schema(holder, entry)) ?? schemaNotFound();
}
