import { closeSync, openSync, readSync } from 'node:fs';
import { MiB, SetupError, toError } from '@varve/runtime';
import { LineCounter, parseDocument } from 'yaml';
import { z } from 'zod';

const MAX_FILE_BYTES = MiB;

/** The keys and values of a YAML file. A key with no value counts as not given. */
export function readConfigFile(path: string): Record<string, unknown> {
  const lineCounter = new LineCounter();
  const document = parseDocument(readText(path), { lineCounter, prettyErrors: false });
  const [fault] = document.errors;
  if (fault) {
    const { line } = lineCounter.linePos(fault.pos[0]);
    throw new SetupError(`${path} is not valid YAML at line ${line} (${fault.message})`, 'correct that line');
  }
  let content: unknown;
  try {
    content = document.toJS() ?? {};
  } catch (error) {
    throw new SetupError(
      `${path} is not valid YAML (${toError(error).message})`,
      'correct or remove its aliases',
    );
  }
  const mapping = z.record(z.string(), z.unknown()).safeParse(content);
  if (!mapping.success)
    throw new SetupError(`${path} holds no settings`, 'write one "key: value" on each line');
  return Object.fromEntries(Object.entries(mapping.data).filter(([, value]) => value !== null));
}

/** Windows tools save text with a byte-order mark, and sometimes as UTF-16. */
function readText(path: string): string {
  const bytes = readBounded(path);
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder().decode(bytes);
}

function readBounded(path: string): Buffer {
  const bytes = Buffer.allocUnsafe(MAX_FILE_BYTES + 1);
  let length = 0;
  try {
    const descriptor = openSync(path, 'r');
    for (let read = 1; read > 0 && length < bytes.length; length += read) {
      read = readSync(descriptor, bytes, length, bytes.length - length, null);
    }
    closeSync(descriptor);
  } catch (error) {
    throw new SetupError(`cannot read the config file ${path} (${toError(error).message})`, 'check --config');
  }
  if (length > MAX_FILE_BYTES)
    throw new SetupError(`${path} is over 1 MiB`, 'check that --config names the right file');
  return bytes.subarray(0, length);
}
