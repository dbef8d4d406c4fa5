import type { FarSides } from '@varve/broker';

/** A broker with no connector never loads the libraries for NATS and Redis. */
export async function loadFarSides(): Promise<FarSides> {
  return (await import('@varve/broker/far-sides')).FAR_SIDES;
}
