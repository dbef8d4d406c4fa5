import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { availableParallelism } from 'node:os';

export const LOOPBACK = '127.0.0.1';

/** Below the ports that Linux and macOS hand out by themselves. */
const LASTING_PORTS = { from: 10_000, to: 32_000 };
const MOST_SHARES = 8;
const givenOut = new Set<number>();

/** A loopback port that was free a moment ago. Prefer port 0 wherever a program takes it. */
export function freePort(): Promise<number> {
  return tryPort(0);
}

/** A free port for a server that will restart on it. No outgoing connection can take it meanwhile. */
export function lastingPort(): Promise<number> {
  return lastingPorts(1);
}

/** The first of so many such ports in a row. */
export async function lastingPorts(count: number): Promise<number> {
  const { from, to } = ownShare();
  for (;;) {
    const first = randomInt(from, to - count);
    const ports = Array.from({ length: count }, (_, index) => first + index);
    if (ports.some((port) => givenOut.has(port))) continue;
    for (const port of ports) givenOut.add(port);
    const tries = await Promise.allSettled(ports.map(tryPort));
    if (tries.every(({ status }) => status === 'fulfilled')) return first;
  }
}

/** A port is unbound while its server starts or is down, so test files that run at once draw from different ones. */
function ownShare(): typeof LASTING_PORTS {
  const { VITEST_POOL_ID: worker } = process.env;
  if (worker === undefined) return LASTING_PORTS;
  const shares = Math.min(Math.max(3, availableParallelism()), MOST_SHARES);
  const size = Math.floor((LASTING_PORTS.to - LASTING_PORTS.from) / shares);
  const from = LASTING_PORTS.from + size * (Number(worker) % shares);
  return { from, to: from + size };
}

async function tryPort(wanted: number): Promise<number> {
  const server = createServer().listen(wanted, LOOPBACK);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
