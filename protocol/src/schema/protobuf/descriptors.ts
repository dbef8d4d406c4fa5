import {
  createFileRegistry,
  type DescField,
  type DescFile,
  type DescMessage,
  type FileRegistry,
  fromBinary,
} from '@bufbuild/protobuf';
import {
  type DescriptorProto,
  type FileDescriptorProto,
  FileDescriptorSetSchema,
} from '@bufbuild/protobuf/wkt';
import { FormatError, toError } from '@varve/runtime';
import { malformed, tooLarge } from '../../format-errors.ts';
import { isObject, type JsonObject, parseJson } from '../json.ts';
import { MAX_NAME_LENGTH, MAX_NAMED_TYPES, MAX_TYPES } from '../limits.ts';
import { show } from '../wording.ts';
import { messagesIn } from './messages.ts';

/** Reads JSON that holds a `FileDescriptorSet` in base64 and names one message of it. */
export function rootMessageOf(text: string): DescMessage {
  const { registry, rootMessageTypeName } = readSet(text);
  if (typeof rootMessageTypeName !== 'string') throw lacksStrings();
  const root = registry.getMessage(rootMessageTypeName);
  if (root) return root;
  throw malformed(`its fileDescriptorSet has no message ${show(rootMessageTypeName)}`);
}

/** Of the same JSON, which need name no message if it names a file. */
export function rootFileOf(text: string): DescFile {
  const { registry, rootFileDescriptorName } = readSet(text);
  return registry.getFile(String(rootFileDescriptorName)) ?? rootMessageOf(text).file;
}

function readSet(text: string): JsonObject & { readonly registry: FileRegistry } {
  const json = parseJson(text);
  if (!isObject(json) || typeof json.fileDescriptorSet !== 'string') throw lacksStrings();
  try {
    const set = fromBinary(FileDescriptorSetSchema, Buffer.from(json.fileDescriptorSet, 'base64'));
    checkDeclarations(set.file);
    return { ...json, registry: createFileRegistry({ ...set, file: importsFirst(set.file) }) };
  } catch (error) {
    if (error instanceof FormatError) throw error;
    throw malformed(`its fileDescriptorSet cannot be read: ${show(toError(error).message)}`);
  }
}

function lacksStrings(): FormatError {
  return malformed('it needs the strings fileDescriptorSet and rootMessageTypeName');
}

/** Values name their message by its place in the file, so the order counts. */
export function fileOutlineOf(file: DescFile): unknown {
  const messages = messagesIn(file);
  const enums = [file.enums, ...messages.map(({ nestedEnums }) => nestedEnums)].flat();
  return {
    messages: outlineOf(messages),
    enums: enums.map(({ typeName, values }) => [typeName, values.map(({ name, number }) => [name, number])]),
    imports: file.proto.dependency.toSorted(),
  };
}

/** What the roots and the types that they use say about data. Clients differ in all else, such as files' order. */
export function outlineOf(roots: readonly DescMessage[]): unknown {
  const messages = new Set(roots);
  const enums = new Map<string, unknown>();
  const outlines = [];
  for (const message of messages) {
    const fields = message.fields.toSorted((a, b) => a.number - b.number);
    for (const field of fields) {
      if (field.message) messages.add(field.message);
      if (!field.enum || enums.has(field.enum.typeName)) continue;
      enums.set(field.enum.typeName, Object.fromEntries(field.enum.values.map((v) => [v.name, v.number])));
    }
    outlines.push({ name: message.typeName, fields: fields.map(fieldOutline) });
  }
  return { messages: outlines, enums: [...enums] };
}

function fieldOutline(field: DescField): unknown {
  return {
    number: field.number,
    name: field.name,
    kind: field.fieldKind,
    type: field.scalar ?? (field.message ?? field.enum)?.typeName,
    key: field.fieldKind === 'map' ? field.mapKey : undefined,
    delimited: 'delimitedEncoding' in field && field.delimitedEncoding,
    presence: field.presence,
    oneof: field.oneof?.name,
    default: field.proto.defaultValue,
  };
}

/** Each declaration's full name repeats those around it, so a small set could otherwise fill the memory. */
export function checkDeclarations(files: readonly FileDescriptorProto[]): void {
  let count = 0;
  const visit = (scope: FileDescriptorProto | DescriptorProto, scopeLength: number): void => {
    const [messages, services] =
      'package' in scope ? [scope.messageType, scope.service] : [scope.nestedType, []];
    for (const { name } of [...messages, ...services, ...scope.enumType, ...scope.extension]) {
      if (++count > MAX_TYPES) throw tooLarge(`it declares more than ${MAX_TYPES} types`);
      if (scopeLength + name.length > MAX_NAME_LENGTH) {
        throw tooLarge(`the full name of ${show(name)} has more than ${MAX_NAME_LENGTH} characters`);
      }
    }
    for (const message of messages) visit(message, scopeLength + message.name.length + 1);
  };
  for (const file of files) visit(file, file.package.length + 1);
}

/** Clients list the files in any order. */
function importsFirst(files: readonly FileDescriptorProto[]): FileDescriptorProto[] {
  if (files.length > MAX_NAMED_TYPES) throw tooLarge(`it has more than ${MAX_NAMED_TYPES} files`);
  const unvisited = new Map(files.map((file) => [file.name, file]));
  const ordered: FileDescriptorProto[] = [];
  const visit = (name: string): void => {
    const file = unvisited.get(name);
    if (!file) return;
    unvisited.delete(name);
    for (const dependency of file.dependency) visit(dependency);
    ordered.push(file);
  };
  for (const { name } of files) visit(name);
  return ordered;
}
