import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import {
  type FileDescriptorProto,
  FileDescriptorProtoSchema,
  FileDescriptorSetSchema,
} from '@bufbuild/protobuf/wkt';
import { FormatError, toError } from '@varve/runtime';
import { malformed } from '../../format-errors.ts';
import { rootFileOf } from '../protobuf/descriptors.ts';
import { show } from '../wording.ts';
import { knownFile } from './known-files.ts';
import { printProto } from './proto-printer.ts';
import { parseProto } from './proto-text.ts';
import { resolveTypeNames } from './proto-type-names.ts';

/** No .proto text passes for this, as each of its statements has a semicolon or a brace. */
const BASE64 = /^[A-Za-z0-9+/]+={0,2}$/;
/** Text has no file name, and a descriptor's may be one that an import has too. */
const ROOT_NAME = 'varve-root.proto';

/**
 * The text of a `protobuf-file`.
 * @param source .proto text, or a `FileDescriptorProto` in base64
 * @param references the texts of definitions, by the names that they are imported under
 */
export function linkProtobuf(source: string, references: ReadonlyMap<string, string>): string {
  const root = Object.assign(readFile(source), { name: ROOT_NAME });
  const files = new Map<string, FileDescriptorProto>();
  const addKnown = (name: string): void => {
    if (files.has(name)) return;
    const file = knownFile(name);
    if (!file) throw malformed(`it imports ${show(name)}, which is not among its references`);
    files.set(name, file);
    file.dependency.forEach(addKnown);
  };
  for (const [name, text] of references) {
    const referenced = rootFileOf(text);
    const imports = new Set(referenced.dependencies);
    for (const file of imports) {
      if (!files.has(file.proto.name)) files.set(file.proto.name, file.proto);
      for (const further of file.dependencies) imports.add(further);
    }
    files.set(name, Object.assign(referenced.proto, { name }));
  }
  root.dependency.forEach(addKnown);
  resolveTypeNames(root, [...files.values()]);

  const set = create(FileDescriptorSetSchema, { file: [...files.values(), root] });
  const first = root.messageType[0]?.name;
  return JSON.stringify({
    fileDescriptorSet: Buffer.from(toBinary(FileDescriptorSetSchema, set)).toString('base64'),
    rootMessageTypeName: first && root.package ? `${root.package}.${first}` : first,
    rootFileDescriptorName: ROOT_NAME,
  });
}

/** What was registered, if it is in the form that is asked for. */
export function protobufSourceOf(text: string, source: string | undefined, serialized: boolean): string {
  if (source !== undefined && BASE64.test(source) === serialized) return source;
  const { proto } = rootFileOf(text);
  return serialized
    ? Buffer.from(toBinary(FileDescriptorProtoSchema, proto)).toString('base64')
    : printProto(proto);
}

function readFile(source: string): FileDescriptorProto {
  try {
    if (BASE64.test(source)) return fromBinary(FileDescriptorProtoSchema, Buffer.from(source, 'base64'));
    return parseProto(source);
  } catch (error) {
    if (error instanceof FormatError) throw error;
    throw malformed(`it is neither .proto text nor a descriptor in base64: ${show(toError(error).message)}`);
  }
}
