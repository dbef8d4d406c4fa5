import { randomBytes } from 'node:crypto';
import type { Random } from '../random.ts';

export const realRandom: Random = {
  fraction: () => Math.random(),
  below: (bound) => Math.floor(Math.random() * bound),
  bytes: (count) => randomBytes(count),
};
