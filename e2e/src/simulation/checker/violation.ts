import { VarveError } from '@varve/runtime';

/** Names a broken rule, as docs/durability.md does where it has a name there, and says how it was broken. */
export type Report = (rule: string, story: string) => void;

export class Violation extends VarveError<'VIOLATION'> {
  constructor(rule: string, story: string) {
    super('VIOLATION', `${rule}: ${story}`);
  }
}
