import type { ClusterNode } from '../../src/cluster/cluster-node.ts';

/** Fills up with the zones of the proxied nodes that send `text` to anyone from that port. */
export function zonesSending(
  nodes: readonly ClusterNode[],
  port: 'kafka' | 'bookie',
  text: string,
): Set<string> {
  const zones = new Set<string>();
  for (const { inbound, options } of nodes) {
    inbound.get(port).tamperWithReplies((chunk) => {
      if (chunk.includes(text)) zones.add(options.zone);
      return chunk;
    });
  }
  return zones;
}
