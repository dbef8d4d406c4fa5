import { deepStrictEqual } from 'node:assert';
import { create, createFileRegistry, fromJson, toBinary } from '@bufbuild/protobuf';
import {
  FileDescriptorProtoSchema,
  FileDescriptorSetSchema,
  file_google_protobuf_timestamp,
} from '@bufbuild/protobuf/wkt';
import avsc from 'avsc';
import { pulsarEntry, seenIn } from './batches.ts';
import { convert } from './one-file.ts';

export const record = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({
    name: field,
    ...(type.aliases ? type : { type }),
  })),
});
export const avro = (fields, format = 'avro') => ({ format, text: JSON.stringify(record('T', fields)) });
export const encoded = ({ text }, value) => avsc.Type.forSchema(JSON.parse(text)).toBuffer(value);
export const outlineOf = (columns) => columns.slice(8).map(({ id, name, kind }) => `${id} ${name} ${kind}`);

/** Of the message `T` in a file's descriptor. */
export function protobufOf(descriptor) {
  const file = [file_google_protobuf_timestamp.proto, fromJson(FileDescriptorProtoSchema, descriptor)];
  const set = create(FileDescriptorSetSchema, { file });
  const fileDescriptorSet = Buffer.from(toBinary(FileDescriptorSetSchema, set)).toString('base64');
  const text = JSON.stringify({ fileDescriptorSet, rootMessageTypeName: 'T' });
  return {
    definition: { format: 'protobuf-descriptors', text },
    type: createFileRegistry(set).getMessage('T'),
  };
}

/** Each value is `[version, bytes]`. They must all be replayed as they were. */
export async function rowsOf(definitions, values) {
  const entries = values.map(([version, value]) =>
    pulsarEntry([{ payload: Buffer.from(value) }], { version }),
  );
  const converted = await convert(await Promise.all(entries), definitions);
  // Vitest's own comparison takes seconds over a megabyte.
  deepStrictEqual(
    await Promise.all((await converted.replayed()).map(seenIn)),
    await Promise.all(converted.entries.map(seenIn)),
  );
  const rows = (await converted.rows()).map(({ value, ...row }) => ({ ...row, isRaw: value !== null }));
  return { rows, columns: converted.columns };
}
