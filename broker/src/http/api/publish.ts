import { hasCode } from '@varve/runtime';
import { z } from 'zod';
import { VALUE_ENCODINGS } from '../../admin/publisher.ts';
import { textMap } from '../../text-map.ts';
import { count, partitionIndex } from './fields.ts';
import { type Operation, operation, TOPIC } from './operation.ts';

const ENCODINGS =
  "With `schema` the value is JSON, which is encoded by the topic's latest schema. " +
  "`registry` does that too, and puts Confluent's prefix before it.";

export const publishOperations: readonly Operation[] = [
  operation('GET', TOPIC, '/schema', {
    id: 'getTopicSchema',
    summary: 'Which schema a published value would be encoded by',
    right: 'use',
    result: z.object({
      latest: z.object({ version: count, format: z.string() }).optional().describe('Absent if it has none.'),
    }),
    async run({ schemas }, name) {
      const found = await schemas.get(name).catch((error: unknown) => {
        if (!hasCode(error, 'SCHEMA_NOT_FOUND')) throw error;
      });
      return found ? { latest: { version: found.version, format: found.definition.format } } : {};
    },
  }),

  operation('POST', TOPIC, '/messages', {
    id: 'publishMessage',
    summary: 'Publish one message to one partition of a topic that exists',
    right: 'produce',
    body: z.strictObject({
      key: z.string().optional(),
      value: z.string().nullable().describe('Null for a tombstone.'),
      encoding: z.enum(VALUE_ENCODINGS).default('text').describe(ENCODINGS),
      properties: textMap.default({}),
    }),
    takesSecrets: true,
    result: z.object({ partition: partitionIndex, offset: count }),
    run: ({ admin }, name, { body }) => admin.publisher.publish(name, body),
  }),
];
