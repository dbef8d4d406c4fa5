import { durationMs } from '@varve/broker';
import { z } from 'zod';
import { flag, localPath, option, text } from './options.ts';

/** A bare number would be milliseconds here, and seconds wherever else a token's life is given. */
const lifetime = text()
  .refine((given) => /[a-z]$/i.test(given), 'give it a unit, as in 1h, 30d or 1y')
  .transform((given) => given.replace(/^(\d+)y$/, (_, years) => `${365 * Number(years)}d`))
  .pipe(durationMs({ min: 1000 }) as z.ZodType<number, string>);

export const tokenSchema = z.strictObject({
  role: option('name', 'whose token it is', text().optional()),
  key: option('file', 'sign with the last private key in this JWKS, PEM or DER file', localPath().optional()),
  secret: option('file', 'sign with this secret', localPath().optional()),
  'expires-in': option('time', 'such as 1h, 30d or 1y; by default never', lifetime.optional()),
  audience: option('name', 'for brokers that have --token-audience', text().optional()),
});
export type TokenConfig = z.infer<typeof tokenSchema>;

export const keySchema = z.strictObject({
  add: flag('add a key, which signs from now on, and keep the others'),
  remove: option('id', 'drop a key, and with it all of its tokens', text().optional()),
  public: option('file', 'also write the public halves here, for brokers', localPath().optional()),
});
export type KeyConfig = z.infer<typeof keySchema>;
