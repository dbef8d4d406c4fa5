export interface Address {
  readonly host: string;
  readonly port: number;
}

/** `host:port` as a URL spells it, with an IPv6 host in brackets. */
export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
