import {
  type DescriptorProto,
  type EnumDescriptorProto,
  type FieldDescriptorProto,
  type FileDescriptorProto,
  FieldDescriptorProto_Type as Type,
} from '@bufbuild/protobuf/wkt';
import { malformed } from '../../format-errors.ts';
import { checkDeclarations } from '../protobuf/descriptors.ts';
import { show } from '../wording.ts';

/** A package or a type. They form a tree, so that no name has to be built for each scope that a lookup tries. */
class Scope {
  /** A package has none. */
  kind: Type | undefined;
  private readonly members = new Map<string, Scope>();

  constructor(
    readonly fullName: string,
    readonly outer?: Scope,
  ) {}

  /** It is made if need be. */
  member(name: string): Scope {
    const member = this.members.get(name) ?? new Scope(`${this.fullName}.${name}`, this);
    this.members.set(name, member);
    return member;
  }

  find(path: readonly string[]): Scope | undefined {
    let found: Scope | undefined = this;
    for (let at = 0; found && at < path.length; at++) found = found.members.get(path[at] as string);
    return found;
  }
}

/** Gives each field of the file that names a type its full name and its kind. The innermost scope is tried first. */
export function resolveTypeNames(file: FileDescriptorProto, imports: readonly FileDescriptorProto[]): void {
  const files = [...imports, file];
  checkDeclarations(files);
  const root = new Scope('');
  for (const each of files) declare(packageOf(each, root), each.messageType, each.enumType);

  const resolveIn = (outer: Scope, messages: readonly DescriptorProto[]): void => {
    for (const message of messages) {
      const scope = outer.member(message.name);
      for (const field of message.field) {
        if (field.typeName !== '' && field.type !== Type.GROUP) resolve(field, scope, root);
      }
      resolveIn(scope, message.nestedType);
    }
  };
  resolveIn(packageOf(file, root), file.messageType);
}

function packageOf(file: FileDescriptorProto, root: Scope): Scope {
  const parts = file.package === '' ? [] : file.package.split('.');
  return parts.reduce((scope, part) => scope.member(part), root);
}

function declare(
  outer: Scope,
  messages: readonly DescriptorProto[],
  enums: readonly EnumDescriptorProto[],
): void {
  for (const { name } of enums) outer.member(name).kind = Type.ENUM;
  for (const { name, nestedType, enumType } of messages) {
    const scope = outer.member(name);
    scope.kind = Type.MESSAGE;
    declare(scope, nestedType, enumType);
  }
}

function resolve(field: FieldDescriptorProto, innermost: Scope, root: Scope): void {
  const isFull = field.typeName.startsWith('.');
  const path = field.typeName.slice(isFull ? 1 : 0).split('.');
  for (let scope: Scope | undefined = isFull ? root : innermost; scope; scope = scope.outer) {
    const found = scope.find(path);
    if (found?.kind === undefined) continue;
    Object.assign(field, { typeName: found.fullName, type: found.kind });
    return;
  }
  throw malformed(`its field ${show(field.name)} has the unknown type ${show(field.typeName)}`);
}
