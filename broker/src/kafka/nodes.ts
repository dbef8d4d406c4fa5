import { crc32c, formatAddress } from '@varve/runtime';
import type { BrokerListing } from '../peers/broker-records.ts';
import { pickFor } from '../peers/nearby.ts';
import type { Call, KafkaNode } from './call.ts';

const ONLY_NODE_ID = 1;
/** The Java client names its connection to a coordinator by the greatest int less the node's id. */
const NODE_IDS = 2 ** 30;

/** An id follows from the address, so a broker keeps it across restarts with nothing stored. */
export function directNodeOf({ kafkaAddress, controlAddress, zone }: BrokerListing): KafkaNode | undefined {
  if (!kafkaAddress) return undefined;
  const nodeId = controlAddress ? crc32c(Buffer.from(formatAddress(kafkaAddress))) % NODE_IDS : ONLY_NODE_ID;
  return { nodeId, ...kafkaAddress, rack: zone ?? null };
}

/** The brokers that a client can be sent to, in the order of their ids. */
export class Nodes {
  readonly here: KafkaNode;
  readonly all: readonly KafkaNode[];
  private readonly byRack = new Map<string, KafkaNode[]>();

  constructor(call: Pick<Call, 'broker' | 'nodeOf'>, alsoKnown: readonly BrokerListing[] = []) {
    const nodes = [...call.broker.knownBrokers, ...alsoKnown].flatMap((each) => call.nodeOf(each) ?? []);
    this.here = nodes[0] as KafkaNode;
    // A broker that has been restarted can be listed twice for a moment.
    const byId = new Map(nodes.toReversed().map((node) => [node.nodeId, node]));
    this.all = [...byId.values()].sort((a, b) => a.nodeId - b.nodeId);
    for (const node of call.broker.workingBrokers.flatMap((each) => call.nodeOf(each) ?? [])) {
      if (node.rack !== null) this.byRack.set(node.rack, [...(this.byRack.get(node.rack) ?? []), node]);
    }
  }

  hasZone(zone: string): boolean {
    return this.byRack.has(zone);
  }

  /** The one that serves the partition to that zone's clients, where its owner is not needed. */
  inZone(zone: string, topicId: number, index: number): KafkaNode | undefined {
    return pickFor(topicId, index, this.byRack.get(zone) ?? [], ({ nodeId }) => nodeId);
  }

  /** The leader, and then one broker of each other zone. Clients fetch only from those that are named here. */
  replicasOf(leader: KafkaNode, topicId: number, index: number): KafkaNode[] {
    const others = [...this.byRack.keys()].filter((rack) => rack !== leader.rack).sort();
    return [leader, ...others.flatMap((rack) => this.inZone(rack, topicId, index) ?? [])];
  }
}
