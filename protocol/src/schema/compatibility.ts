import { avroObstacle } from './avro/resolution.ts';
import type { Roles } from './comparison.ts';
import { jsonSchemaObstacle } from './json-schema/resolution.ts';
import type { ParsedSchema } from './parse.ts';
import { protobufFileObstacle, protobufObstacle } from './protobuf/resolution.ts';
import { fieldPath, placeOf } from './wording.ts';

export interface LabelledSchema {
  readonly schema: ParsedSchema;
  /** What to call it in a message, such as "version 3". */
  readonly label: string;
}

/** Why `reader` cannot read all that `writer` can write, naming the field by its path; or nothing if it can. */
export function readingObstacle(reader: LabelledSchema, writer: LabelledSchema): string | undefined {
  return obstacle(reader.schema, writer.schema, { reader: reader.label, writer: writer.label, path: '' });
}

function obstacle(reader: ParsedSchema, writer: ParsedSchema, roles: Roles): string | undefined {
  if (reader.fingerprint === writer.fingerprint) return undefined;
  if (reader.protobufFile && (writer.protobuf || writer.protobufFile)) {
    const written = writer.protobuf ? [writer.protobuf] : (writer.protobufFile?.messages ?? []);
    return protobufFileObstacle(reader.protobufFile, written, roles);
  }
  if (reader.protobuf && writer.protobufFile) {
    const { typeName } = reader.protobuf;
    const { messages } = writer.protobufFile;
    const written = messages.find((message) => message.typeName === typeName) ?? messages[0];
    return written && protobufObstacle(reader.protobuf, written, roles);
  }
  if (reader.format !== writer.format) {
    const what = roles.path === '' ? 'the format' : placeOf(roles.path);
    return `${what} is ${writer.format} in ${roles.writer}, but ${reader.format} in ${roles.reader}`;
  }
  if (reader.avro && writer.avro) {
    return avroObstacle(reader.avro, writer.avro, {
      ...roles,
      openEnums: reader.format === 'protobuf-as-avro',
    });
  }
  if (reader.protobuf && writer.protobuf) return protobufObstacle(reader.protobuf, writer.protobuf, roles);
  if (reader.jsonSchema && writer.jsonSchema)
    return jsonSchemaObstacle(reader.jsonSchema, writer.jsonSchema, roles);
  if (!reader.pair || !writer.pair) return undefined;
  if (reader.pair.separated !== writer.pair.separated) {
    const [separate, inline] = reader.pair.separated
      ? [roles.reader, roles.writer]
      : [roles.writer, roles.reader];
    return `the key is separated from the value in ${separate}, but inline in ${inline}`;
  }
  return (
    obstacle(reader.pair.key, writer.pair.key, { ...roles, path: fieldPath(roles.path, 'key') }) ??
    obstacle(reader.pair.value, writer.pair.value, { ...roles, path: fieldPath(roles.path, 'value') })
  );
}
