import { SetupError } from '@varve/runtime';
import type { z } from 'zod';

/**
 * An override that is `undefined` leaves its default. Throws `SetupError` unless the result fits the schema.
 * @param subject names the settings in that error
 */
export function withOverrides<Settings>(
  subject: string,
  schema: z.ZodType<Settings>,
  defaults: Settings,
  overrides: Partial<Settings>,
): Settings {
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  const parsed = schema.safeParse({ ...defaults, ...Object.fromEntries(given) });
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map((issue) => `${issue.path.join('.')}: ${issue.message}`);
  throw new SetupError(`${subject} is invalid (${faults.join(', ')})`, 'correct it or leave it out');
}
