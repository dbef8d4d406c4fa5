import type { Decoded, Encodable } from '../../protobuf/message-type.ts';
import { connectionCommands } from './connection.ts';
import { consumerCommands } from './consumer.ts';
import { lookupCommands } from './lookup.ts';
import { producerCommands } from './producer.ts';
import { schemaCommands } from './schema.ts';
import { transactionCommands } from './transaction.ts';

export const COMMANDS = {
  ...connectionCommands,
  ...lookupCommands,
  ...producerCommands,
  ...consumerCommands,
  ...schemaCommands,
  ...transactionCommands,
};

export type CommandType = keyof typeof COMMANDS;

type TableOf<Type extends CommandType> = (typeof COMMANDS)[Type]['table'];

/** A command as it is decoded: defaults are filled in, and lists are always there. */
export type CommandOf<Type extends CommandType> = {
  [Each in Type]: { readonly type: Each } & Decoded<TableOf<Each>>;
}[Type];

/** A command as it can be encoded: only the required fields must be given. */
export type OutgoingCommandOf<Type extends CommandType> = {
  [Each in Type]: { readonly type: Each } & Encodable<TableOf<Each>>;
}[Type];

export interface UnknownCommand {
  readonly type: 'unknown';
  readonly typeNumber: number;
}

export type Command = CommandOf<CommandType> | UnknownCommand;
export type OutgoingCommand = OutgoingCommandOf<CommandType>;
