import { z } from 'zod';

type MapOf<Value> = Record<string, Value>;

/** For properties, whose keys users choose: `z.record` would silently drop one named `__proto__`. */
function mapOf<Value>(value: z.ZodType<Value>): z.ZodType<MapOf<Value>, MapOf<Value>> {
  const checked = z.unknown().superRefine((given, context) => {
    if (typeof given !== 'object' || given === null || Array.isArray(given)) {
      return context.addIssue({ code: 'custom', message: 'use an object whose values are strings' });
    }
    const wrong = Object.entries(given).find(([, each]) => !value.safeParse(each).success);
    if (wrong) context.addIssue({ code: 'custom', message: 'use a string', path: [wrong[0]] });
  });
  return checked as z.ZodType<MapOf<Value>, MapOf<Value>>;
}

export const textMap = mapOf(z.string()).meta({ type: 'object', additionalProperties: { type: 'string' } });
export const nullableTextMap = mapOf(z.string().nullable());
