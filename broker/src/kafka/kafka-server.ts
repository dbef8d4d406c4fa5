import type { Address, Runtime } from '@varve/runtime';
import { Lobby } from '../access/lobby.ts';
import type { Broker } from '../broker.ts';
import { type ClientListener, listenForClients } from '../client-listener.ts';
import { MemoryBudget } from '../limits/memory-budget.ts';
import type { Call } from './call.ts';
import { Holdings } from './holdings.ts';
import { directNodeOf } from './nodes.ts';
import { Session, type SessionContext } from './session.ts';

export interface KafkaServerOptions {
  readonly maxMessageBytes: number;
  /** One that it shares with the other front ends. */
  readonly budget?: MemoryBudget;
  /** By default a broker is named by its own Kafka address. */
  readonly nodeOf?: Call['nodeOf'];
}

/** Serves Kafka's protocol. */
export async function serveKafka(
  runtime: Runtime,
  address: Address,
  broker: Broker,
  { maxMessageBytes, budget = new MemoryBudget(runtime.clock), nodeOf = directNodeOf }: KafkaServerOptions,
): Promise<ClientListener> {
  const context: SessionContext = {
    runtime,
    broker,
    maxMessageBytes,
    budget,
    nodeOf,
    lobby: new Lobby(),
    holdings: new Holdings(budget.share),
  };
  return listenForClients(runtime, address, (connection, closed) => new Session(context, connection, closed));
}
