import { existsSync } from 'node:fs';
import type { ZooKeeperCredentials } from '@varve/metadata/zookeeper';
import { type Runtime, SetupError, type Teardown } from '@varve/runtime';
import {
  createNetwork,
  type LinkSecurity,
  loadMembership,
  type Membership,
  memberLinks,
  PLAIN_LINKS,
  type Reloading,
  readSetupFile,
} from '@varve/runtime/real';
import type { credentialOptions, tlsOptions } from '../config/options.ts';

type Flag = keyof typeof credentialOptions | keyof typeof tlsOptions;
export type CredentialConfig = { readonly [Key in Flag]?: string | undefined };

/** What a server or a tool shows to the rest of its cluster. */
export interface Credentials {
  /** Its network is the one between members. */
  readonly runtime: Runtime;
  readonly memberLinks: LinkSecurity;
  readonly membership: Reloading<Membership> | undefined;
  readonly metadataCredentials: ZooKeeperCredentials | undefined;
}

/** Reads and checks the files that the flags name. With none, everything is plain. */
export async function openCredentials(
  world: Runtime,
  config: CredentialConfig,
  teardown: Teardown,
): Promise<Credentials> {
  const authFile = config['metadata-auth-file'];
  const metadataCredentials = authFile === undefined ? undefined : await readMetadataCredentials(authFile);
  const membership = await openMembership(world, config);
  teardown.add(() => membership?.close());
  const links = membership ? memberLinks(world, membership) : PLAIN_LINKS;
  const runtime = { ...world, network: createNetwork(links) };
  return { runtime, memberLinks: links, membership, metadataCredentials };
}

export async function readMetadataCredentials(path: string): Promise<ZooKeeperCredentials> {
  // The login itself may have been given in the place of its file.
  const mayBeSecret = path.includes(':') && !existsSync(path);
  const title = mayBeSecret ? 'the file that --metadata-auth-file names' : `the login file ${path}`;
  // Standalone shares this module, and starts without ZooKeeper's client.
  const zooKeeper = await import('@varve/metadata/zookeeper');
  return new zooKeeper.ZooKeeperCredentials(await readSetupFile(path, title), title);
}

/** The two files of `--PREFIX-cert` and `--PREFIX-key`, which come together or not at all. */
export function pairOf(
  config: CredentialConfig,
  prefix: 'tls' | 'member',
): { certificate: string; key: string } | undefined {
  const certificate = config[`${prefix}-cert`];
  const key = config[`${prefix}-key`];
  if (certificate !== undefined && key !== undefined) return { certificate, key };
  if (certificate === undefined && key === undefined) return undefined;
  const [given, missing] = key === undefined ? ['cert', 'key'] : ['key', 'cert'];
  throw new SetupError(`--${prefix}-${missing} is missing`, `give it with --${prefix}-${given}`);
}

export function missingMemberName(): SetupError {
  const remedy = 'with TLS, members know each other by a DNS name in their certificates: give it';
  return new SetupError('--member-name is missing', remedy);
}

async function openMembership(
  world: Runtime,
  config: CredentialConfig,
): Promise<Reloading<Membership> | undefined> {
  const name = config['member-name'];
  const own = pairOf(config, 'member');
  if (name === undefined) {
    if (own || config['member-ca'] !== undefined) throw missingMemberName();
    return undefined;
  }
  const pair = own ?? pairOf(config, 'tls');
  if (!pair) throw new SetupError('--member-name needs a certificate', 'give --member-cert and --member-key');
  const authority = config['member-ca'] ?? config['tls-ca'];
  if (authority === undefined) {
    throw new SetupError('--member-name needs an authority to trust', 'give --tls-ca or --member-ca');
  }
  return loadMembership(world, name, { ...pair, authority });
}
