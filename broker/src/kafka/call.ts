import type { ApiName, OutgoingResponse, RequestOf } from '@varve/protocol/kafka';
import type { Runtime } from '@varve/runtime';
import type { Visit } from '../access/visit.ts';
import type { Broker } from '../broker.ts';
import type { NamespaceName } from '../catalog/names.ts';
import type { BrokerListing } from '../peers/broker-records.ts';

/** A broker as Kafka's clients know it. */
export interface KafkaNode {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** One request of a connection that has signed in. */
export interface Call {
  readonly runtime: Runtime;
  readonly broker: Broker;
  readonly visit: Visit;
  /** The only one that the connection sees. */
  readonly namespace: NamespaceName;
  readonly version: number;
  readonly clientId: string;
  /** The one that the client's id names. */
  readonly zone: string | undefined;
  /** Where this connection's client reaches a broker. Nothing if that has no Kafka port. */
  nodeOf(listing: BrokerListing): KafkaNode | undefined;
}

/**
 * It checks the caller's rights, and puts each refusal where the response has room for it. One that rejects closes
 * the connection. A connection's next request waits for it, as in Kafka.
 */
export type Handler<Name extends ApiName> = (
  request: RequestOf<Name>,
  call: Call,
) => Promise<OutgoingResponse<Name>>;

export type Handlers<Names extends ApiName> = { readonly [Name in Names]: Handler<Name> };
