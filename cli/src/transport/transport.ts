import type { CredentialFault } from '@varve/broker';
import { type HttpOptions, type HttpServer, serveHttp } from '@varve/broker/http';
import { type Address, formatAddress, type Runtime, type Teardown } from '@varve/runtime';
import {
  checkAuthorities,
  clientLinks,
  createHttpsServer,
  createNetwork,
  type Identity,
  loadIdentity,
  type Reloading,
} from '@varve/runtime/real';
import {
  type CredentialConfig,
  type Credentials,
  missingMemberName,
  openCredentials,
  pairOf,
} from './credentials.ts';

const TLS_SCHEMES = { pulsar: 'pulsar+ssl', http: 'https' } as const;

/** How a server's ports are secured: those for members by its credentials, and the others as here. */
export interface Transport extends Credentials {
  /** What clients are shown, with TLS. */
  readonly identity: Reloading<Identity> | undefined;
  /** Its network is the one of the Pulsar and Kafka ports. */
  readonly clientRuntime: Runtime;
  serveHttp(address: Address, options: HttpOptions): Promise<HttpServer>;
  urlOf(protocol: keyof typeof TLS_SCHEMES, address: Address): string;
}

export function certificateFaults({ identity, membership }: Transport): CredentialFault[] {
  const reasons = new Set([identity, membership].flatMap((loaded) => loaded?.complaint ?? []));
  return [...reasons].map((reason) => ({ reason, refusesClients: false }));
}

/** In milliseconds since the epoch. Nothing if it has no certificate. */
export function firstCertificateExpiry({ identity, membership }: Transport): number | undefined {
  const expiries = [identity, membership].flatMap((loaded) => loaded?.current.expiresAtMs ?? []);
  return expiries.length > 0 ? Math.min(...expiries) : undefined;
}

/** @param hasPeers whether it speaks to members at all. If so, TLS for clients alone is refused as half a lock. */
export async function openTransport(
  world: Runtime,
  config: CredentialConfig,
  teardown: Teardown,
  { hasPeers = true } = {},
): Promise<Transport> {
  const pair = pairOf(config, 'tls');
  const identity = pair && (await loadIdentity(world, pair));
  teardown.add(() => identity?.close());
  if (config['tls-ca'] !== undefined) await checkAuthorities(config['tls-ca']);
  const credentials = await openCredentials(world, config, teardown);
  const { membership } = credentials;
  if (identity && hasPeers && !membership) throw missingMemberName();

  const network = identity ? createNetwork(clientLinks(world, identity, membership)) : world.network;
  const createServer: HttpOptions['createServer'] =
    identity && ((listener) => createHttpsServer(world, identity, listener));
  return {
    ...credentials,
    identity,
    clientRuntime: { ...world, network },
    serveHttp: (address, options) => serveHttp(address, { ...options, createServer }),
    urlOf: (protocol, address) =>
      `${identity ? TLS_SCHEMES[protocol] : protocol}://${formatAddress(address)}`,
  };
}
