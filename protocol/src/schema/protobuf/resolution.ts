import {
  type DescField,
  type DescFile,
  type DescMessage,
  type DescOneof,
  ScalarType,
} from '@bufbuild/protobuf';
import { FeatureSet_FieldPresence } from '@bufbuild/protobuf/wkt';
import { Comparison, type Roles } from '../comparison.ts';
import { fieldPath, placeOf, show } from '../wording.ts';
import { messagesIn } from './messages.ts';

/** Types with one encoding can read each other, by the rules of Protobuf's language guide. */
const ENCODING_OF: Record<ScalarType, string> = {
  [ScalarType.BOOL]: 'varint',
  [ScalarType.INT32]: 'varint',
  [ScalarType.INT64]: 'varint',
  [ScalarType.UINT32]: 'varint',
  [ScalarType.UINT64]: 'varint',
  [ScalarType.SINT32]: 'zigzag',
  [ScalarType.SINT64]: 'zigzag',
  [ScalarType.FIXED32]: 'fixed32',
  [ScalarType.SFIXED32]: 'fixed32',
  [ScalarType.FIXED64]: 'fixed64',
  [ScalarType.SFIXED64]: 'fixed64',
  [ScalarType.FLOAT]: 'float',
  [ScalarType.DOUBLE]: 'double',
  [ScalarType.STRING]: 'bytes',
  [ScalarType.BYTES]: 'bytes',
};

/** Fields are matched by number, so only the root's name matters. */
export function protobufObstacle(reader: DescMessage, writer: DescMessage, roles: Roles): string | undefined {
  if (reader.typeName !== writer.typeName) {
    const written = `${show(writer.typeName)} in ${roles.writer}`;
    return `${placeOf(roles.path)} is the message ${written}, but ${show(reader.typeName)} in ${roles.reader}`;
  }
  return obstacleAmong([[reader, writer]], roles);
}

/** @param written each must be in the reader's file, under the same name */
export function protobufFileObstacle(
  reader: DescFile,
  written: readonly DescMessage[],
  roles: Roles,
): string | undefined {
  const byName = new Map(messagesIn(reader).map((message) => [message.typeName, message]));
  const pairs: [DescMessage, DescMessage][] = [];
  for (const writer of written) {
    const namesake = byName.get(writer.typeName);
    if (!namesake)
      return `the message ${show(writer.typeName)} is in ${roles.writer}, but not in ${roles.reader}`;
    pairs.push([namesake, writer]);
  }
  return obstacleAmong(pairs, roles);
}

function obstacleAmong(
  pairs: readonly [reader: DescMessage, writer: DescMessage][],
  roles: Roles,
): string | undefined {
  const comparison = new Comparison();
  const queue = (reading: DescMessage, written: DescMessage, path: string): void => {
    if (!comparison.isFirstMeeting(reading, written)) return;
    comparison.spend(reading.fields.length + written.fields.length);
    comparison.add(() => compareMessages(reading, written, { ...roles, path }, queue));
  };
  for (const [reader, writer] of pairs) queue(reader, writer, roles.path);
  return comparison.firstObstacle();
}

function compareMessages(
  reader: DescMessage,
  writer: DescMessage,
  roles: Roles,
  queue: (reader: DescMessage, writer: DescMessage, path: string) => void,
): string | undefined {
  const written = new Map(writer.fields.map((field) => [field.number, field]));
  const firstSources = new Map<DescOneof, DescField>();
  for (const field of reader.fields) {
    const path = fieldPath(roles.path, field.name);
    const place = (): string => `${placeOf(path)} (number ${field.number})`;
    const source = written.get(field.number);
    if (isRequired(field) && !(source && isRequired(source))) {
      return `${place()} is required in ${roles.reader}, but ${source ? 'optional in' : 'missing from'} ${roles.writer}`;
    }
    if (!source) continue;
    if (!canRead(field, source)) {
      return `${place()} is ${describe(source)} in ${roles.writer}, but ${describe(field)} in ${roles.reader}`;
    }
    const rival = field.oneof && firstSources.get(field.oneof);
    if (rival && !(rival.oneof && rival.oneof === source.oneof)) {
      return `${place()} shares a oneof with ${show(rival.name)} in ${roles.reader}, but ${roles.writer} can set both`;
    }
    if (field.oneof && !rival) firstSources.set(field.oneof, source);
    if (field.message && source.message) queue(field.message, source.message, path);
  }
  return undefined;
}

function isRequired(field: DescField): boolean {
  return field.presence === FeatureSet_FieldPresence.LEGACY_REQUIRED;
}

/** A list can read a single value. The other way round, values would be lost. */
function canRead(reader: DescField, writer: DescField): boolean {
  if (writer.fieldKind === 'list' && reader.fieldKind !== 'list') return false;
  return keyEncodingOf(reader) === keyEncodingOf(writer) && encodingOf(reader) === encodingOf(writer);
}

function keyEncodingOf(field: DescField): string | undefined {
  return field.fieldKind === 'map' ? ENCODING_OF[field.mapKey] : undefined;
}

function encodingOf(field: DescField): string {
  if (field.scalar !== undefined) return ENCODING_OF[field.scalar];
  if (field.enum) return 'varint';
  return 'delimitedEncoding' in field && field.delimitedEncoding ? 'group' : 'message';
}

function describe(field: DescField): string {
  const named = `${field.enum ? 'enum' : encodingOf(field)} ${show((field.enum ?? field.message)?.typeName)}`;
  const type = field.scalar === undefined ? named : scalarName(field.scalar);
  if (field.fieldKind === 'map') return `map<${scalarName(field.mapKey)}, ${type}>`;
  return field.fieldKind === 'list' ? `repeated ${type}` : type;
}

function scalarName(scalar: ScalarType): string {
  return ScalarType[scalar].toLowerCase();
}
