import { FormatError } from '@varve/runtime';

// A position in this list is the number on disk, so it only ever grows at the end.
const KINDS = ['put', 'patch', 'delete'] as const;
const HEADER_BYTES = 9;

/** A value is a base, which `put` replaces, and the patches added to it since. Only its owner reads them. */
export interface StateChange {
  readonly kind: (typeof KINDS)[number];
  /** Groups the keys that are loaded together: those of one partition, say. */
  readonly scope: string;
  readonly name: string;
  readonly bytes: Buffer;
}

/** What a state log's changes add up to. */
export class StateTable {
  private readonly scopes = new Map<string, Map<string, Buffer[]>>();

  apply({ kind, scope, name, bytes }: StateChange): void {
    const values = this.scopes.get(scope) ?? new Map<string, Buffer[]>();
    const patched = kind === 'patch' ? values.get(name) : undefined;
    if (kind === 'delete') values.delete(name);
    else if (patched) patched.push(bytes);
    else values.set(name, [bytes]);
    if (values.size > 0) this.scopes.set(scope, values);
    else this.scopes.delete(scope);
  }

  scopeNames(): Iterable<string> {
    return this.scopes.keys();
  }

  valuesIn(scope: string): ReadonlyMap<string, readonly Buffer[]> {
    return this.scopes.get(scope) ?? new Map();
  }

  /** The fewest changes that rebuild the table from nothing. */
  *snapshot(): Generator<StateChange> {
    for (const [scope, values] of this.scopes) {
      for (const [name, parts] of values) {
        yield* parts.map(
          (bytes, index): StateChange => ({ kind: index === 0 ? 'put' : 'patch', scope, name, bytes }),
        );
      }
    }
  }
}

/** Each change is:  kind u8 | scope size u16 | name size u16 | value size u32 | scope | name | value */
export function encodeChanges(changes: Iterable<StateChange>): Buffer {
  const pieces: Buffer[] = [];
  for (const { kind, scope, name, bytes } of changes) {
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    const scopeBytes = Buffer.from(scope);
    const nameBytes = Buffer.from(name);
    header.writeUInt8(KINDS.indexOf(kind), 0);
    header.writeUInt16BE(scopeBytes.length, 1);
    header.writeUInt16BE(nameBytes.length, 3);
    header.writeUInt32BE(bytes.length, 5);
    pieces.push(header, scopeBytes, nameBytes, bytes);
  }
  return Buffer.concat(pieces);
}

/** Values are copied out, so that a small one that lives long does not hold on to a large batch. */
export function* decodeChanges(batch: Buffer): Generator<StateChange> {
  const malformed = (): FormatError => new FormatError('MALFORMED', 'a state log batch is malformed');
  for (let at = 0; at < batch.length; ) {
    const kind = KINDS[batch.readUInt8(at)];
    const scopeAt = at + HEADER_BYTES;
    if (!kind || scopeAt > batch.length) throw malformed();
    const nameAt = scopeAt + batch.readUInt16BE(at + 1);
    const valueAt = nameAt + batch.readUInt16BE(at + 3);
    at = valueAt + batch.readUInt32BE(at + 5);
    if (at > batch.length) throw malformed();
    yield {
      kind,
      scope: batch.toString('utf8', scopeAt, nameAt),
      name: batch.toString('utf8', nameAt, valueAt),
      bytes: Buffer.from(batch.subarray(valueAt, at)),
    };
  }
}
