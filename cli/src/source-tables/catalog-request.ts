import { readFile } from 'node:fs/promises';
import { ObjectError, toError } from '@varve/runtime';

const PATIENCE_MS = 30_000;
const PASSING_STATUSES = [408, 429];

/**
 * One GET of a REST catalog. A redirect could lead anywhere, so it is a refusal.
 * @param tokenFile is read each time, so that a token can be renewed
 */
export async function askCatalog(
  url: string,
  maxBytes: number,
  tokenFile: string | undefined,
): Promise<Buffer> {
  try {
    const headers = new Headers({ accept: 'application/json' });
    if (tokenFile) headers.set('authorization', `Bearer ${await tokenIn(tokenFile)}`);
    const response = await fetch(url, {
      headers,
      redirect: 'manual',
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.ok) return await bodyOf(url, response, maxBytes);
    await response.body?.cancel();
    const { status } = response;
    const code =
      status >= 500 || PASSING_STATUSES.includes(status)
        ? 'OBJECT_STORE_UNAVAILABLE'
        : 'OBJECT_STORE_REFUSED';
    throw new ObjectError(code, `the catalog answered ${status} for ${url}`);
  } catch (cause) {
    if (cause instanceof ObjectError) throw cause;
    const { message } = toError(toError(cause).cause ?? cause);
    throw new ObjectError('OBJECT_STORE_UNAVAILABLE', `cannot use ${url}: ${message}`, { cause });
  }
}

/** It is checked here, since the complaint of `Headers` would quote it to the topic's tenant. */
async function tokenIn(file: string): Promise<string> {
  const token = (await readFile(file, 'utf8')).trim();
  if (/^[!-~]+$/.test(token)) return token;
  throw new ObjectError('OBJECT_STORE_REFUSED', '--table-catalog-token-file does not hold one token');
}

async function bodyOf(url: string, response: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new ObjectError('OBJECT_STORE_REFUSED', `${url} gives over ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
