import { quorumsSchema } from '@varve/bookie';
import { z } from 'zod';

/** No list in a checkup is longer, so that it stays small however many topics there are. */
export const MAX_LISTED = 50;

const amount = z.number().nonnegative();

/** Summed over the partitions that one broker owns. */
const backlogSchema = z.object({
  topic: z.string(),
  subscription: z.string(),
  lag: amount,
  backlogBytes: amount,
  consumers: amount,
  delayed: amount,
  publishedPerSecond: amount,
  deliveredPerSecond: amount,
  stuck: z.string().optional(),
});
export type Backlog = z.infer<typeof backlogSchema>;

/** What one broker knows of itself and of its bundles. It is given whether or not the metadata store answers. */
export const checkupSchema = z.object({
  brokerId: z.string(),
  ready: z.boolean(),
  readOnly: z.boolean(),
  metadataConnected: z.boolean(),
  /** As this broker finds them, which a partition of the network can make differ from what others find. */
  bookies: z.object({ staying: amount, writable: amount }),
  /** The cluster's own have no topic. Each of the others has one of the loaded topics that use it. */
  quorums: z.array(z.object({ quorums: quorumsSchema, topic: z.string().optional() })),
  largestTopics: z.array(z.object({ topic: z.string(), storedBytes: amount })),
  /** The stuck, the furthest behind, and those that hold the most bytes. */
  backlogs: z.array(backlogSchema),
  /** Where a backlog quota keeps producers out. */
  blocked: z.array(z.object({ topic: z.string(), reason: z.string() })),
  /** The bundles that have no owner, and that it keeps failing to load. */
  bundleFailures: z.array(z.object({ bundle: z.string(), reason: z.string() })).default([]),
  /** Of the loaded partitions whose segments cannot be moved. */
  tieringFailures: z.array(z.object({ topic: z.string(), reason: z.string() })),
  connectorFailures: z.array(z.object({ connector: z.string(), reason: z.string() })).default([]),
  compactionFailures: z.array(z.object({ topic: z.string(), reason: z.string() })).default([]),
  /** Those that have a storage cap, fullest first. */
  tenants: z.array(
    z.object({ tenant: z.string(), storedBytes: amount, capBytes: amount, isFull: z.boolean() }),
  ),
  /** The brokers that died lately, and whose bundles this one took. */
  deadPeers: z.array(z.object({ pulsarUrl: z.string(), agoMs: amount })),
  /** The tenants and roles that it has lately turned away for too many connections. */
  crowded: z.array(z.object({ who: z.string(), agoMs: amount })),
  /** Why it cannot renew a certificate or its token keys. With nothing older to go by, it `refusesClients`. */
  credentialFaults: z.array(z.object({ reason: z.string(), refusesClients: z.boolean() })),
  /** In milliseconds since the epoch, if it has a certificate. */
  certificateExpiresAt: z.number().optional(),
});
export type Checkup = z.infer<typeof checkupSchema>;

/** What bears on publishing to one topic, from the owners of all its partitions. */
export const topicCheckupSchema = z.object({
  topic: z.string(),
  /** `on-first-use` does not exist, and a producer would create it. */
  existence: z.enum(['exists', 'on-first-use', 'no-topic', 'no-namespace', 'unknown']),
  quorums: quorumsSchema.optional(),
  /** The settings in force that slow or turn away some producers, as `key=value`. */
  restrictions: z.array(z.string()),
  refusals: z.array(z.object({ partition: z.string(), terminated: z.boolean(), reason: z.string() })),
  exclusiveProducers: z.array(z.object({ partition: z.string(), name: z.string(), address: z.string() })),
  /** Why some or all of it could not be looked at. */
  failure: z.string().optional(),
});
export type TopicCheckup = z.infer<typeof topicCheckupSchema>;
