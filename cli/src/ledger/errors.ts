import { LedgerError } from '@varve/bookie';
import { MetadataError } from '@varve/metadata';
import { SetupError } from '@varve/runtime';
import type { z } from 'zod';

/** The layers below have errors of their own. Users are promised just `LedgerError`. */
export async function withPublicErrors<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (cause) {
    throw publicError(cause);
  }
}

export async function* eachWithPublicErrors<T>(call: () => AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* call();
  } catch (cause) {
    throw publicError(cause);
  }
}

function publicError(cause: unknown): unknown {
  if (cause instanceof SetupError) return new LedgerError('INVALID_ARGUMENT', cause.message, { cause });
  if (cause instanceof MetadataError)
    return new LedgerError('METADATA_UNAVAILABLE', cause.message, { cause });
  return cause;
}

export function checked<T>(schema: z.ZodType<T>, given: unknown): T {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new LedgerError('INVALID_ARGUMENT', faults.join('; '));
}
