import { z } from 'zod';
import type { RecordType } from '../../src/index.ts';

export const counter: RecordType<{ count: number }> = {
  name: 'counter',
  format: 1,
  schema: z.object({ count: z.int().nonnegative() }),
};
