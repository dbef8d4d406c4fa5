import { isFieldSet } from '@bufbuild/protobuf';
import {
  type DescriptorProto,
  type EnumDescriptorProto,
  type FieldDescriptorProto,
  FieldDescriptorProtoSchema,
  FieldOptionsSchema,
  type FileDescriptorProto,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
} from '@bufbuild/protobuf/wkt';
import { malformed } from '../../format-errors.ts';

/** The file's messages and enums as .proto text, with only the options that bear on data. */
export function printProto(file: FileDescriptorProto): string {
  if (file.syntax === 'editions') throw onlySerialized('editions');
  const isProto3 = file.syntax === 'proto3';
  const imports = file.dependency.map(
    (name, index) =>
      `import ${file.publicDependency.includes(index) ? 'public ' : ''}${JSON.stringify(name)};`,
  );
  return [
    `syntax = "${isProto3 ? 'proto3' : 'proto2'}";`,
    ...(file.package === '' ? [] : [`package ${file.package};`]),
    ...imports,
    ...file.messageType.flatMap((message) => ['', ...messageLines(message, isProto3)]),
    ...file.enumType.flatMap((each) => ['', ...enumLines(each)]),
    '',
  ].join('\n');
}

function messageLines(message: DescriptorProto, isProto3: boolean): string[] {
  // A map's entry that comes before a nested message is spelt out, or that message's index would change.
  const spelt = message.nestedType.findLastIndex(({ options }) => !options?.mapEntry) + 1;
  const entries = new Map(message.nestedType.slice(spelt).map((entry) => [entry.name, entry]));
  const oneofs = new Map<number, string[]>();
  const members: (() => string[])[] = [];
  for (const field of message.field) {
    if (field.proto3Optional || !isFieldSet(field, FieldDescriptorProtoSchema.field.oneofIndex)) {
      const entry =
        field.label === Label.REPEATED ? entries.get(field.typeName.split('.').at(-1) ?? '') : undefined;
      const type = entry
        ? `map<${entry.field.map(typeOf).join(', ')}>`
        : labelOf(field, isProto3) + typeOf(field);
      members.push(() => [fieldLine(type, field)]);
      continue;
    }
    const lines = oneofs.get(field.oneofIndex) ?? [];
    if (lines.length === 0)
      members.push(() => block(`oneof ${message.oneofDecl[field.oneofIndex]?.name}`, lines));
    lines.push(fieldLine(typeOf(field), field));
    oneofs.set(field.oneofIndex, lines);
  }
  return block(`message ${message.name}`, [
    ...(message.options?.mapEntry ? ['option map_entry = true;'] : []),
    ...members.flatMap((linesOf) => linesOf()),
    ...message.nestedType.slice(0, spelt).flatMap((nested) => messageLines(nested, isProto3)),
    ...message.enumType.flatMap(enumLines),
  ]);
}

function enumLines({ name, value, options }: EnumDescriptorProto): string[] {
  return block(`enum ${name}`, [
    ...(options?.allowAlias ? ['option allow_alias = true;'] : []),
    ...value.map((each) => `${each.name} = ${each.number};`),
  ]);
}

function fieldLine(type: string, field: FieldDescriptorProto): string {
  const options: string[] = [];
  if (field.options && isFieldSet(field.options, FieldOptionsSchema.field.packed))
    options.push(`packed = ${field.options.packed}`);
  if (field.defaultValue !== '') options.push(`default = ${defaultOf(field)}`);
  return `${type} ${field.name} = ${field.number}${options.length > 0 ? ` [${options.join(', ')}]` : ''};`;
}

/** A descriptor has a default of bytes escaped already. */
function defaultOf({ type, defaultValue }: FieldDescriptorProto): string {
  if (type === Type.STRING) return JSON.stringify(defaultValue);
  return type === Type.BYTES ? `"${defaultValue}"` : defaultValue;
}

function labelOf({ label, proto3Optional }: FieldDescriptorProto, isProto3: boolean): string {
  if (label === Label.REPEATED) return 'repeated ';
  if (label === Label.REQUIRED) return 'required ';
  return proto3Optional || !isProto3 ? 'optional ' : '';
}

function typeOf({ type, typeName }: FieldDescriptorProto): string {
  if (type === Type.GROUP) throw onlySerialized('groups');
  return typeName || Type[type].toLowerCase();
}

function block(heading: string, lines: readonly string[]): string[] {
  return [`${heading} {`, ...lines.map((line) => `  ${line}`), '}'];
}

function onlySerialized(feature: string): Error {
  return malformed(`it uses ${feature}, so it can be given only with format=serialized`);
}
