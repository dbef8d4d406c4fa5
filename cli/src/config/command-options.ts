import { z } from 'zod';
import { credentialOptions, flag, localPath, metadataUrl, option, text } from './options.ts';

export const brokerUrl = option(
  'url',
  "any broker's HTTP address",
  text()
    .transform((given) => (given.includes('://') ? given : `http://${given}`))
    .pipe(z.url({ protocol: /^https?$/, error: "give a broker's HTTP address, as http://HOST:PORT" }))
    .default('http://127.0.0.1:8080'),
);

/** Of the commands that call a broker. */
export const brokerLinkOptions = {
  url: brokerUrl,
  'token-file': option(
    'file',
    'holds the token to show; VARVE_TOKEN can hold it instead',
    localPath().optional(),
  ),
  'tls-ca': option(
    'file',
    "the authority of the brokers' certificates, if not a public one",
    localPath().optional(),
  ),
};
export type BrokerLink = z.infer<z.ZodObject<typeof brokerLinkOptions>>;

export const statusSchema = z.strictObject({
  ...brokerLinkOptions,
  ...credentialOptions,
  metadata: option(
    'url',
    'ask ZooKeeper at zk://HOST:PORT/ROOT, which needs no broker',
    metadataUrl().optional(),
  ),
  json: flag('print JSON, for scripts'),
});
export type StatusConfig = z.infer<typeof statusSchema>;

export const unloadSchema = z.strictObject({
  ...brokerLinkOptions,
  to: option(
    'broker',
    "the new owner's id or address; by default the least loaded other broker",
    text().optional(),
  ),
});
export type UnloadConfig = z.infer<typeof unloadSchema>;
