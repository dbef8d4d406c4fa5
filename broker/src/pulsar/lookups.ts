import type { CommandOf, OutgoingCommand } from '@varve/protocol/pulsar';
import { LRUCache } from 'lru-cache';
import type { Broker } from '../broker.ts';
import { parseTopicName } from '../catalog/names.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import { zoneIn } from '../zones.ts';
import type { Refusal } from './refusals.ts';
import { byScheme } from './service-urls.ts';
import type { Wire } from './wire.ts';

/** Our client sets it only for what any broker of a diskless topic can serve. */
const ZONE_PROPERTY = 'varve.zone';
const MAX_REFUSED_TOPICS = 10_000;

type Lookup = CommandOf<'lookup'>;

/**
 * One connection's lookups. An official client names its zone as its listener, and does not say what it is about to
 * open. So it is redirected, to ask on the connection that it will use: if that is refused, it is next given the owner.
 */
export class Lookups {
  /** By topic, the refusals that no lookup has followed yet. Kept once the client has been told to stay here. */
  private refusals: LRUCache<string, number> | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly wire: Wire,
  ) {}

  async answer(request: Lookup): Promise<OutgoingCommand> {
    const name = parseTopicName(request.topic);
    const exactZone = request.properties.find(({ key }) => key === ZONE_PROPERTY)?.value;
    const zone = exactZone ?? this.listenerZoneOf(request);
    const nearby = zone === undefined ? undefined : await this.broker.nearby(name, zone);
    if (!nearby) return this.reply(request, 'connect', await this.broker.lookup(name));
    if (exactZone !== undefined) return this.reply(request, 'connect', nearby);
    const here = this.broker.checkServing();
    if (nearby !== here && !request.authoritative) return this.reply(request, 'redirect', nearby);
    this.refusals ??= new LRUCache({ maxSize: MAX_REFUSED_TOPICS, sizeCalculation: () => 1 });
    return this.reply(request, 'connect', here);
  }

  /** A producer or consumer is at the wrong broker. Returns what to tell it. */
  refused(topic: string, refusal: Refusal): Refusal {
    if (!this.refusals) return refusal;
    this.refusals.set(topic, (this.refusals.get(topic) ?? 0) + 1);
    // Without these words the C++ client drops the connection, and what is remembered here with it.
    return { ...refusal, message: `Failed to acquire ownership: ${refusal.message}` };
  }

  private listenerZoneOf({ topic, advertisedListenerName = '' }: Lookup): string | undefined {
    // Clients follow a redirect directly, even those that must come through a proxy.
    if (this.wire.isProxied) return undefined;
    const refusals = this.refusals?.get(topic) ?? 0;
    if (refusals === 0) return zoneIn(advertisedListenerName);
    this.refusals?.set(topic, refusals - 1);
    return undefined;
  }

  private reply(
    { requestId }: Lookup,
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
      proxyThroughServiceUrl: this.wire.isProxied,
    };
  }
}
