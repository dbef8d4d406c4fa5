import { existsSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { checkRole } from '@varve/broker';
import { SetupError, toError, VarveError } from '@varve/runtime';
import { type KeyFile, readKeys } from '../access/key-files.ts';
import { createSigningKey, formatKeySet, type NamedJwk, publicJwkOf, signToken } from '../access/signing.ts';
import { jwksIn, MAX_KEYS, textOf } from '../access/token-keys.ts';
import type { KeyConfig, TokenConfig } from '../config/token-options.ts';
import { readSmallFile } from '../input/small-file.ts';
import { print } from '../output/streams.ts';
import { required } from '../program/tool.ts';

export async function createToken(config: TokenConfig): Promise<void> {
  const { audience, 'expires-in': lifetimeMs } = config;
  const role = required(config.role, 'role', 'billing');
  checkRole(role, '--role');
  const file = signingFileOf(config);
  const keys = await readKeys(file);
  const key = file.kind === 'secret' ? keys[0] : keys.findLast((each) => each.key.type !== 'public');
  if (!key) throw new SetupError(`${file.path} has only public keys`, 'give --key the private file');
  await print(`${await signToken(key, { role, lifetimeMs, audience })}\n`);
}

/** Makes a file of signing keys, or changes one. It never replaces a key unasked. */
export async function editKeys(path: string, { add, remove, public: publicPath }: KeyConfig): Promise<void> {
  if (publicPath !== undefined && resolve(publicPath) === resolve(path))
    throw new SetupError('--public is the private file', 'give it another');
  const isNew = !existsSync(path) && !add && remove === undefined;
  const isChanged = isNew || add || remove !== undefined;
  if (!isChanged && publicPath === undefined)
    throw new VarveError('ALREADY_EXISTS', `${path} exists already; to rotate its key, use --add`);

  const before = isNew ? [] : await readKeySet(path);
  if (publicPath !== undefined) await checkReplaceable(publicPath, before, path);
  const keys = without(before, remove);
  if (isNew || add) keys.push(await createSigningKey());
  if (keys.length === 0) throw new SetupError(`${remove} is the only key`, 'add another first, with --add');
  if (keys.length > MAX_KEYS) throw new SetupError(`${path} has ${MAX_KEYS} keys`, 'drop one with --remove');
  if (isChanged) await replaceFile(path, formatKeySet(keys), 0o600);
  if (publicPath !== undefined) await replaceFile(publicPath, formatKeySet(keys.map(publicJwkOf)), 0o644);
  const lines = keys.map(
    ({ kid }, index) => `${kid}${index === keys.length - 1 ? '  signs new tokens' : ''}\n`,
  );
  await print(lines.join(''));
}

function signingFileOf({ key, secret }: TokenConfig): KeyFile {
  if (key !== undefined && secret === undefined) return { path: key, kind: 'keys' };
  if (secret !== undefined && key === undefined) return { path: secret, kind: 'secret' };
  throw new SetupError('a token needs one key', 'give either --key or --secret');
}

async function readKeySet(path: string): Promise<NamedJwk[]> {
  const keys = await readKeys({ path, kind: 'keys' });
  const text = textOf(await readSmallFile(path));
  if (text.startsWith('{') && keys.every(({ key }) => key.type === 'private')) return jwksIn(text);
  throw new SetupError(`${path} is not a set of private keys`, 'give a file that "varve token key" made');
}

/** Brokers would close every connection that rests on a key which the file loses. */
async function checkReplaceable(publicPath: string, own: readonly NamedJwk[], path: string): Promise<void> {
  if (!existsSync(publicPath)) return;
  const text = textOf(await readSmallFile(publicPath));
  // By its text, so that a damaged file can be written again.
  const hasOwnKey = own.some(({ kid }) => text.includes(JSON.stringify(kid)));
  const hasAnyKey = !/^(\{\s*"keys"\s*:\s*\[[\s\]}]*)?$/.test(text);
  if (!hasAnyKey || (hasOwnKey && !text.includes('"d"'))) return;
  const problem = `${publicPath} exists, and is not the public half of ${path}`;
  throw new VarveError('ALREADY_EXISTS', `${problem}; check both paths, or remove it first`);
}

function without(keys: NamedJwk[], id: string | undefined): NamedJwk[] {
  if (id === undefined) return keys;
  if (keys.some(({ kid }) => kid === id)) return keys.filter(({ kid }) => kid !== id);
  throw new VarveError(
    'NOT_FOUND',
    `there is no key ${id}; the keys are ${keys.map(({ kid }) => kid).join(', ')}`,
  );
}

/** A broker that is reading the file sees all of the old one or all of the new. */
async function replaceFile(path: string, text: string, mode: number): Promise<void> {
  const draft = `${path}.${process.pid}.new`;
  try {
    await writeFile(draft, text, { mode, flag: 'wx', flush: true });
    await rename(draft, path);
  } catch (cause) {
    const [reason] = toError(cause).message.split(',');
    throw new SetupError(`cannot write ${path} (${reason})`, 'check its folder and its permissions');
  }
}
