import type { Table } from '../../protobuf/message-type.ts';

export interface CommandDefinition<T extends Table = Table> {
  /** Both the value of the envelope's `type`, and the number of the envelope's field that holds the command. */
  readonly typeNumber: number;
  readonly table: T;
}

export function command<T extends Table>(typeNumber: number, table: T): CommandDefinition<T> {
  return { typeNumber, table };
}
