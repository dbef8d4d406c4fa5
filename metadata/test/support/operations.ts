import type { MetadataStore, Operation } from '../../src/index.ts';

export function create(path: string, text = ''): Operation {
  return { kind: 'create', path, value: Buffer.from(text) };
}

export function createEphemeral(path: string, text = ''): Operation {
  return { kind: 'create', path, value: Buffer.from(text), ephemeral: true };
}

export function set(path: string, version: number, text = ''): Operation {
  return { kind: 'set', path, value: Buffer.from(text), version };
}

export function remove(path: string, version: number): Operation {
  return { kind: 'delete', path, version };
}

export function check(path: string, version: number): Operation {
  return { kind: 'check', path, version };
}

export function conflictAt(path: string): object {
  return { code: 'METADATA_CONFLICT', path };
}

/** A node as `text@version`. */
export async function show(store: MetadataStore, path: string): Promise<string | undefined> {
  const node = await store.get(path);
  return node && `${node.value}@${node.version}`;
}
