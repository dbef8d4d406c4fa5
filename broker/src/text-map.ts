import { z } from 'zod';

type TextMap = Record<string, string>;

function isTextMap(given: unknown): given is TextMap {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return false;
  return Object.values(given).every((value) => typeof value === 'string');
}

/** For a message's properties, whose keys users choose: `z.record` would silently drop one named `__proto__`. */
export const textMap = z
  .unknown()
  .refine(isTextMap, 'use an object whose values are strings')
  .meta({ type: 'object', additionalProperties: { type: 'string' } }) as z.ZodType<TextMap, TextMap>;
