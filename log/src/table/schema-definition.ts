import { DESCRIBED_FORMATS, PLAIN_FORMATS, type SchemaDefinition } from '@varve/protocol/schema/terms';
import { z } from 'zod';

/** As records hold one. */
export const definitionSchema: z.ZodType<SchemaDefinition> = z.union([
  z.object({ format: z.enum([...PLAIN_FORMATS, ...DESCRIBED_FORMATS]), text: z.string() }),
  z.object({
    format: z.literal('key-value'),
    key: z.lazy(() => definitionSchema),
    value: z.lazy(() => definitionSchema),
    separated: z.boolean(),
  }),
]);
