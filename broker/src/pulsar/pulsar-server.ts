import { DEFAULT_MAX_MESSAGE_BYTES } from '@varve/protocol/pulsar';
import { type Address, KiB, MiB, type Runtime } from '@varve/runtime';
import { Lobby } from '../access/lobby.ts';
import type { Broker } from '../broker.ts';
import { type ClientListener, listenForClients } from '../client-listener.ts';
import { MemoryBudget } from '../limits/memory-budget.ts';
import { Lookups } from './lookups.ts';
import { Session, type SessionContext } from './session.ts';

/** The bounds of `maxMessageBytes`. The greatest leaves room for metadata within a log entry. */
export const MESSAGE_BYTES = { min: KiB, default: DEFAULT_MAX_MESSAGE_BYTES, max: 14 * MiB };

export interface PulsarServerOptions {
  readonly maxMessageBytes: number;
  /** One that it shares with the other front ends. */
  readonly budget?: MemoryBudget;
}

/** Serves Pulsar's binary protocol. */
export async function servePulsar(
  runtime: Runtime,
  address: Address,
  broker: Broker,
  { maxMessageBytes, budget = new MemoryBudget(runtime.clock) }: PulsarServerOptions,
): Promise<ClientListener> {
  const context: SessionContext = {
    runtime,
    broker,
    maxMessageBytes,
    budget,
    lookups: new Lookups(runtime.clock, broker),
    lobby: new Lobby(),
  };
  return listenForClients(runtime, address, (connection, closed) => new Session(context, connection, closed));
}
