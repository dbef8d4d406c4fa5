import { PLACES } from '@varve/log';
import { z } from 'zod';
import { count, inQuery, listOf, time } from './fields.ts';
import { type Operation, operation, ROOT, TOPIC } from './operation.ts';
import { position, positionIn } from './positions.ts';

const MAX_KEY_LENGTH = 1024;

export const storageStats = z.object({
  class: z.enum(['ledger', 'tiered', 'diskless']),
  localBytes: count.describe('On bookies, before replication.'),
  offloadedBytes: count.describe('In the object store. Some of it may be on bookies too.'),
  uncopiedBytes: count.describe('Of closed segments that are on bookies alone.'),
  offloadedOffset: count.describe('All that is kept below this is in the object store.'),
  localOffset: count.describe('Nothing below this is on bookies.'),
  isCopying: z.boolean(),
  failure: z.string().optional().describe('Why segments are not being moved.'),
  compaction: z.object({
    compactedOffset: count.describe(
      'Below this, only the latest message of each key is left. Zero if none is compacted.',
    ),
    compactedBytes: count,
    isCompacting: z.boolean(),
    failure: z.string().optional().describe('Why compaction is not getting on.'),
  }),
});

const copyFields = {
  kind: z.enum(['ledger', 'object']),
  name: z.string().describe("The ledger's id, or the object's URL."),
};

const orphanFields = {
  orphans: listOf(
    z.object({
      ...copyFields,
      bytes: count.optional(),
      partitionKey: z
        .string()
        .optional()
        .describe('TOPIC ID/PARTITION/TOPIC. Absent if it cannot say whose it is.'),
    }),
  ),
  examinedCount: count,
};

const stretch = z.object({
  firstOffset: count,
  endOffset: count,
  bytes: count.describe('Of its records as they were published, whatever a copy takes.'),
  segmentCount: count.describe('Over one where older segments are told of together.'),
  state: z.enum(['open', 'closed', 'compacted']),
  places: listOf(z.enum(PLACES)),
  lastAppendTime: time,
  ledgerId: count.optional().describe('Absent for several segments together.'),
  bookies: listOf(z.string()).describe('Those that have a part of that ledger.'),
});

export const storageOperations: readonly Operation[] = [
  operation('GET', TOPIC, '/segments', {
    id: 'listSegments',
    summary: "One partition's segments, and where each is kept",
    right: 'use',
    result: z.object({
      startOffset: count,
      endOffset: count,
      segments: listOf(stretch).describe(
        'The compacted ones, and then the others. Each list is oldest first.',
      ),
    }),
    run: ({ inspector }, name) => inspector.storage.layoutOf(name),
  }),

  operation('POST', TOPIC, '/offload', {
    id: 'offloadTopic',
    summary: 'Start copying the closed segments before a position to the object store',
    right: 'administer',
    body: z.strictObject({ before: position.default('latest') }),
    async run({ admin }, name, { body }) {
      await admin.storage.offload(name, await positionIn(admin, name, 'before', body.before));
    },
  }),

  operation('POST', TOPIC, '/compact', {
    id: 'compactTopic',
    summary: 'Start compacting all that a topic holds, whatever its cleanup.policy',
    right: 'administer',
    run: ({ admin }, name) => admin.storage.compact(name),
  }),

  operation('GET', TOPIC, '/missing-copies', {
    id: 'findMissingCopies',
    summary: "Look for each copy of up to 256 of one partition's segments",
    right: 'operate',
    query: z.strictObject({
      from: inQuery(count.default(0)),
      verify: inQuery(z.boolean().default(false)).describe('Reads every object whole.'),
    }),
    result: z.object({
      missing: listOf(
        z.object({
          ...copyFields,
          firstOffset: count,
          endOffset: count.optional().describe('Absent for an open ledger.'),
          problem: z.string(),
          hasSoundCopy: z.boolean(),
        }),
      ),
      segmentCount: count,
      nextOffset: count.optional().describe('Where to go on from. Absent at the end.'),
    }),
    run: ({ admin }, name, { query }) =>
      admin.storage.audit(name, { fromOffset: query.from, verify: query.verify }),
  }),

  operation('GET', ROOT, '/orphaned-ledgers', {
    id: 'findOrphanedLedgers',
    summary: "Look at about 2,000 ledgers, for those of partitions that no partition's index lists",
    right: 'operate',
    query: z.strictObject({ from: inQuery(count.default(0)) }),
    result: z.object({
      ...orphanFields,
      next: count.optional().describe('The next `from`. Absent at the end.'),
    }),
    run: ({ admin }, _, { query }) => admin.storage.orphanedLedgers(query.from),
  }),

  operation('GET', ROOT, '/orphaned-objects', {
    id: 'findOrphanedObjects',
    summary: "Look at up to 1,000 objects, for those that no partition's index lists",
    right: 'operate',
    query: z.strictObject({ after: z.string().max(MAX_KEY_LENGTH).optional() }),
    result: z.object({
      ...orphanFields,
      unidentified: listOf(z.string()).describe('Damaged segments that an index may list. Keep them.'),
      next: z.string().optional().describe('The next `after`. Absent at the end.'),
    }),
    run: ({ admin }, _, { query }) => admin.storage.orphanedObjects(query.after),
  }),
];
