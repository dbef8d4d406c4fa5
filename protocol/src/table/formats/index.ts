import type { ParsedSchema } from '../../schema/parse.ts';
import { likelyRoots, messageAt } from '../../schema/protobuf/messages.ts';
import type { ValueFormat } from '../form.ts';
import { avroFormat } from './avro.ts';
import { jsonAsAvroFormat } from './json-as-avro.ts';
import { jsonSchemaFormat } from './json-schema.ts';
import { PLAIN_VALUE_FORMATS } from './plain.ts';
import { protobufFormat } from './protobuf.ts';

/**
 * Nothing if the schema says too little to decode by. Throws `FormatError` if it would make too many columns.
 * @param message the indexes of one message of a Protobuf schema's file
 */
export function valueFormatOf(schema: ParsedSchema, message?: readonly number[]): ValueFormat | undefined {
  const { format, avro, jsonSchema, pair } = schema;
  if (format === 'key-value') return pair?.separated ? valueFormatOf(pair.value) : undefined;
  if (avro && format === 'avro') return avroFormat(avro);
  if (avro && format === 'json-as-avro') return jsonAsAvroFormat(avro);
  if (jsonSchema) return jsonSchemaFormat(jsonSchema);
  const file = schema.protobufFile ?? schema.protobuf?.file;
  if (!file) return PLAIN_VALUE_FORMATS[format];
  const root = message || !schema.protobuf ? messageAt(file, message ?? [0]) : schema.protobuf;
  return root && protobufFormat(root);
}

/** Which of a schema's messages are given columns, each as `valueFormatOf` takes it. */
export function tabledMessagesOf({ protobufFile }: ParsedSchema): (readonly number[] | undefined)[] {
  return protobufFile ? likelyRoots(protobufFile).map((index) => [index]) : [undefined];
}
