import { LedgerError } from '@varve/bookie';
import { MetadataError } from '@varve/metadata';
import { SetupError } from '@varve/runtime';
import type { z } from 'zod';

/** The layers below have errors of their own. Users are promised just `LedgerError`. */
export async function withPublicErrors<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (cause) {
    if (cause instanceof SetupError) throw new LedgerError('INVALID_ARGUMENT', cause.message, { cause });
    if (cause instanceof MetadataError)
      throw new LedgerError('METADATA_UNAVAILABLE', cause.message, { cause });
    throw cause;
  }
}

export function checked<T>(schema: z.ZodType<T>, given: unknown): T {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new LedgerError('INVALID_ARGUMENT', faults.join('; '));
}
