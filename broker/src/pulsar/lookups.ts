import type { Command, CommandOf, OutgoingCommand } from '@varve/protocol/pulsar';
import type { Clock } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import type { Broker } from '../broker.ts';
import { formatWholeTopic, parseTopicName } from '../catalog/names.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import { zoneIn } from '../zones.ts';
import { byScheme } from './service-urls.ts';
import type { Wire } from './wire.ts';

/** Our client sets it only for what any broker of a diskless topic can serve. */
const ZONE_PROPERTY = 'varve.zone';
/** Longer than clients wait between attempts. */
const REFUSAL_MEMORY_MS = 90_000;
const MAX_REFUSALS = 10_000;

type Lookup = CommandOf<'lookup'>;

/**
 * An official client names its zone as its listener, and does not say what it is about to open. So it is redirected
 * to ask its zone's broker, which gives it the owner if it has lately had to turn it away.
 */
export class Lookups {
  /** When, by host and topic. A client may ask again on another connection. */
  private readonly refusals = new LRUCache<string, number>({ max: MAX_REFUSALS });

  constructor(
    private readonly clock: Clock,
    private readonly broker: Broker,
  ) {}

  async answer(request: Lookup, wire: Wire): Promise<OutgoingCommand> {
    const name = parseTopicName(request.topic);
    const exactZone = request.properties.find(({ key }) => key === ZONE_PROPERTY)?.value;
    const zone = exactZone ?? this.listenerZoneOf(request, wire);
    const nearby = zone === undefined ? undefined : await this.broker.nearby(name, zone);
    if (!nearby) return reply(request, wire, 'connect', await this.broker.lookup(name));
    if (exactZone !== undefined) return reply(request, wire, 'connect', nearby);
    const here = this.broker.checkServing();
    if (nearby === here || request.authoritative) return reply(request, wire, 'connect', here);
    return reply(request, wire, 'redirect', nearby);
  }

  /** It has been answered `NOT_HERE`. */
  refused(request: Command, wire: Wire): void {
    if (request.type !== 'producer' && request.type !== 'subscribe') return;
    if (needsOwner(request)) this.refusals.set(keyOf(wire, request.topic), this.clock.monotonic());
  }

  private listenerZoneOf({ topic, advertisedListenerName }: Lookup, wire: Wire): string | undefined {
    // Clients follow a redirect directly, even those that must come through a proxy.
    if (advertisedListenerName === undefined || wire.isProxied) return undefined;
    const refusedAtMs = this.refusals.get(keyOf(wire, topic)) ?? Number.NEGATIVE_INFINITY;
    return this.clock.monotonic() - refusedAtMs < REFUSAL_MEMORY_MS
      ? undefined
      : zoneIn(advertisedListenerName);
  }
}

function needsOwner(request: CommandOf<'producer' | 'subscribe'>): boolean {
  if (request.type === 'subscribe') return request.durable || request.subType !== 'exclusive';
  return request.producerAccessMode !== 'shared' || Boolean(request.initialSubscriptionName);
}

function keyOf({ address }: Wire, topic: string): string {
  const whole = formatWholeTopic(parseTopicName(topic));
  return `${address.replace(/:\d+$/, '')} ${whole}`;
}

function reply(
  { requestId }: Lookup,
  { isProxied }: Wire,
  response: 'connect' | 'redirect',
  { pulsarUrl }: BrokerListing,
): OutgoingCommand {
  const { plain, tls } = byScheme(pulsarUrl);
  return {
    type: 'lookupResponse',
    requestId,
    response,
    brokerServiceUrl: plain,
    brokerServiceUrlTls: tls,
    authoritative: true,
    proxyThroughServiceUrl: isProxied,
  };
}
