import type { ParsedSchema } from '../../schema/parse.ts';
import type { ValueFormat } from '../form.ts';
import { avroFormat } from './avro.ts';
import { jsonAsAvroFormat } from './json-as-avro.ts';
import { PLAIN_VALUE_FORMATS } from './plain.ts';
import { protobufFormat } from './protobuf.ts';

/** Nothing if the schema says too little to decode by. Throws `FormatError` if it would make too many columns. */
export function valueFormatOf({ format, avro, protobuf, pair }: ParsedSchema): ValueFormat | undefined {
  if (format === 'key-value') return pair?.separated ? valueFormatOf(pair.value) : undefined;
  if (avro && format === 'avro') return avroFormat(avro);
  if (avro && format === 'json-as-avro') return jsonAsAvroFormat(avro);
  return protobuf ? protobufFormat(protobuf) : PLAIN_VALUE_FORMATS[format];
}
