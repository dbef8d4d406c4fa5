import { create } from '@bufbuild/protobuf';
import {
  type DescriptorProto,
  DescriptorProtoSchema,
  type EnumDescriptorProto,
  EnumDescriptorProtoSchema,
  type FieldDescriptorProto,
  FieldDescriptorProtoSchema,
  FieldOptionsSchema,
  type FileDescriptorProto,
  FileDescriptorProtoSchema,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
} from '@bufbuild/protobuf/wkt';
import protobuf from 'protobufjs';
import { malformed, tooLarge } from '../../format-errors.ts';
import { MAX_NAME_LENGTH, MAX_PROTO_DEPTH, MAX_PROTO_STATEMENTS } from '../limits.ts';
import { show } from '../wording.ts';
import { trimmedProto } from './proto-trimming.ts';

const COUNTED = new Set([';', '{', ',']);
const FIELD_NUMBERS = { least: 1, most: 2 ** 29 - 1 };
const ENUM_NUMBERS = { least: -(2 ** 31), most: 2 ** 31 - 1 };
const SCALARS = new Set(Object.keys(protobuf.types.basic));

/** Its fields name their types as the text does. Services, extensions and most options are left out. */
export function parseProto(given: string): FileDescriptorProto {
  const text = trimmedProto(given);
  const { syntax, publicImports } = survey(text);
  const parsed = protobuf.parse(text, new protobuf.Root(), { keepCase: true });
  const scope = parsed.package ? parsed.root.define(parsed.package) : parsed.root;
  const dependency = [...(parsed.imports ?? []), ...(parsed.weakImports ?? [])];
  return create(FileDescriptorProtoSchema, {
    ...(parsed.package && { package: parsed.package }),
    ...(syntax === 'proto3' && { syntax }),
    dependency,
    publicDependency: publicImports.map((name) => dependency.indexOf(name)).filter((index) => index >= 0),
    messageType: messagesIn(scope),
    enumType: enumsIn(scope),
  });
}

/** Finds what the parser does not report, and bounds its work: that grows with the square of a message's fields. */
function survey(text: string): { syntax: string; publicImports: string[] } {
  const tokenizer = protobuf.tokenize(text, false);
  const publicImports: string[] = [];
  let syntax = 'proto2';
  let statements = 0;
  let depth = 0;
  let recent: string[] = [];
  for (let token = tokenizer.next(); token !== null; token = tokenizer.next()) {
    if (COUNTED.has(token) && ++statements > MAX_PROTO_STATEMENTS)
      throw tooLarge(`it has more than ${MAX_PROTO_STATEMENTS} statements and commas`);
    if (token === '{' && ++depth > MAX_PROTO_DEPTH)
      throw tooLarge(`it is nested more than ${MAX_PROTO_DEPTH} deep`);
    if (token === '}') depth--;
    if (recent.at(-1) === 'package' && token.length > MAX_NAME_LENGTH)
      throw tooLarge(`its package has more than ${MAX_NAME_LENGTH} characters`);
    // The third of the recent tokens is the quote that opens a string.
    const opening = depth === 0 ? `${recent[0]} ${recent[1]}` : '';
    if (opening === 'edition =') throw malformed('editions are supported only in a serialized descriptor');
    if (opening === 'syntax =' && token.startsWith('proto')) syntax = token;
    if (opening === 'import public') publicImports.push(token);
    recent = [...recent.slice(-2), token];
  }
  return { syntax, publicImports };
}

function messagesIn(scope: protobuf.NamespaceBase): DescriptorProto[] {
  return scope.nestedArray.filter((each) => each instanceof protobuf.Type).map(messageOf);
}

function enumsIn(scope: protobuf.NamespaceBase): EnumDescriptorProto[] {
  const enums = scope.nestedArray.filter((each) => each instanceof protobuf.Enum);
  return enums.map(({ name, values, options }) =>
    create(EnumDescriptorProtoSchema, {
      name,
      value: Object.entries(values).map(([symbol, number]) => ({
        name: symbol,
        number: checkedNumber(symbol, number, ENUM_NUMBERS),
      })),
      ...(options?.allow_alias === true && { options: { allowAlias: true } }),
    }),
  );
}

function messageOf(type: protobuf.Type): DescriptorProto {
  if ('group' in type && type.group)
    throw malformed(`its group ${show(type.name)} is supported only in a descriptor`);
  // The oneofs that stand for proto3's `optional` must come last.
  const isSynthetic = ({ fieldsArray }: protobuf.OneOf): number => Number(isProto3Optional(fieldsArray[0]));
  const oneofs = type.oneofsArray.toSorted((a, b) => isSynthetic(a) - isSynthetic(b));
  const maps = type.fieldsArray.flatMap((field) =>
    field instanceof protobuf.MapField ? [entryOf(field)] : [],
  );
  return create(DescriptorProtoSchema, {
    name: type.name,
    field: type.fieldsArray.map((field) => fieldOf(field, oneofs)),
    oneofDecl: oneofs.map(({ name }) => ({ name })),
    // Maps' entries go last, so that a nested message has the index that it has in the text.
    nestedType: [...messagesIn(type), ...maps],
    enumType: enumsIn(type),
    ...(type.options?.map_entry === true && { options: { mapEntry: true } }),
  });
}

function fieldOf(given: protobuf.Field, oneofs: readonly protobuf.OneOf[]): FieldDescriptorProto {
  const number = checkedNumber(given.name, given.id, FIELD_NUMBERS);
  const field = plainField(given.name, number, given.map ? entryNameOf(given.name) : given.type);
  if (given.map || given.repeated) field.label = Label.REPEATED;
  if ('rule' in given && given.rule === 'required') field.label = Label.REQUIRED;
  if (given.partOf) field.oneofIndex = oneofs.indexOf(given.partOf);
  if (isProto3Optional(given)) field.proto3Optional = true;
  const { packed, default: byDefault } = given.options ?? {};
  if (typeof packed === 'boolean') field.options = create(FieldOptionsSchema, { packed });
  if (byDefault !== undefined) field.defaultValue = String(byDefault).replace(/^(-?)Infinity$/, '$1inf');
  return field;
}

function entryOf({ name, keyType, type }: protobuf.MapField): DescriptorProto {
  return create(DescriptorProtoSchema, {
    name: entryNameOf(name),
    field: [plainField('key', 1, keyType), plainField('value', 2, type)],
    options: { mapEntry: true },
  });
}

function plainField(name: string, number: number, type: string): FieldDescriptorProto {
  const typed = SCALARS.has(type)
    ? { type: Type[type.toUpperCase() as keyof typeof Type] }
    : { typeName: type };
  return create(FieldDescriptorProtoSchema, { name, number, label: Label.OPTIONAL, ...typed });
}

function checkedNumber(name: string, number: number, { least, most }: typeof FIELD_NUMBERS): number {
  if (number >= least && number <= most) return number;
  throw malformed(`the number of ${show(name)} is not from ${least} to ${most}`);
}

function entryNameOf(field: string): string {
  return `${field.replace(/(?:^|_+)(.?)/g, (_, letter: string) => letter.toUpperCase())}Entry`;
}

function isProto3Optional(field: protobuf.Field | undefined): boolean {
  return field?.options?.proto3_optional === true;
}
