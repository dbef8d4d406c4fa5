import {
  type DescriptorProto,
  type FieldDescriptorProto,
  type FileDescriptorProto,
  FieldDescriptorProto_Type as Type,
} from '@bufbuild/protobuf/wkt';
import { checkDeclarations } from '../protobuf/descriptors.ts';
import { malformed, show } from '../schema-error.ts';

/** Gives each field of the file that names a type its full name and its kind. The innermost scope is tried first. */
export function resolveTypeNames(file: FileDescriptorProto, imports: readonly FileDescriptorProto[]): void {
  const files = [...imports, file];
  checkDeclarations(files);
  const kinds = new Map<string, Type>();
  for (const each of files) {
    for (const { name } of each.enumType) kinds.set(`${scopeOf(each)}.${name}`, Type.ENUM);
    for (const [fullName, message] of messagesOf(each.messageType, scopeOf(each))) {
      kinds.set(fullName, Type.MESSAGE);
      for (const { name } of message.enumType) kinds.set(`${fullName}.${name}`, Type.ENUM);
    }
  }
  for (const [fullName, message] of messagesOf(file.messageType, scopeOf(file))) {
    for (const field of message.field) {
      if (field.typeName !== '' && field.type !== Type.GROUP) resolve(field, fullName, kinds);
    }
  }
}

function resolve(field: FieldDescriptorProto, scope: string, kinds: ReadonlyMap<string, Type>): void {
  const isFull = field.typeName.startsWith('.');
  for (const parts = isFull ? [''] : scope.split('.'); parts.length > 0; parts.pop()) {
    const typeName = isFull ? field.typeName : `${parts.join('.')}.${field.typeName}`;
    const type = kinds.get(typeName);
    if (type === undefined) continue;
    Object.assign(field, { typeName, type });
    return;
  }
  throw malformed(`its field ${show(field.name)} has the unknown type ${show(field.typeName)}`);
}

function scopeOf(file: FileDescriptorProto): string {
  return file.package === '' ? '' : `.${file.package}`;
}

function* messagesOf(
  messages: readonly DescriptorProto[],
  scope: string,
): Generator<[string, DescriptorProto]> {
  for (const message of messages) {
    const fullName = `${scope}.${message.name}`;
    yield [fullName, message];
    yield* messagesOf(message.nestedType, fullName);
  }
}
