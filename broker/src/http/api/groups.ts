import { z } from 'zod';
import { checkReadable } from '../../admin/groups.ts';
import {
  formatNamespaceName,
  type NamespaceName,
  parseTopicName,
  type TopicName,
} from '../../catalog/names.ts';
import { checkGroupId } from '../../groups/group-error.ts';
import { GROUP_STATES } from '../../groups/membership.ts';
import { ApiError } from './answers.ts';
import { count, listOf, partitionIndex, time } from './fields.ts';
import { NAMESPACE, operation, type Resource, TOPIC } from './operation.ts';
import { plainPosition, position, positionIn } from './positions.ts';

const GROUP: Resource<{ readonly namespace: NamespaceName; readonly groupId: string }> = {
  path: `${NAMESPACE.path}/groups/{group}`,
  tag: 'groups',
  nameOf({ group = '', ...params }) {
    checkGroupId(group);
    return { namespace: NAMESPACE.nameOf(params), groupId: group };
  },
};

const member = z.object({
  memberId: z.string(),
  instanceId: z.string().nullable().describe("A static member's lasting name."),
  clientId: z.string(),
  clientHost: z.string(),
});

const place = z.object({
  topic: z.string(),
  partition: partitionIndex,
  offset: count.optional().describe('The next that it will read. Absent if it has committed none.'),
  committedAt: time.optional(),
  endOffset: count,
  lag: count.optional().describe('The messages that are stored from its offset on.'),
  memberId: z.string().optional().describe('The member that it is assigned to.'),
});

const groupView = z
  .object({
    name: z.string(),
    protocol: z.enum(['classic', 'consumer']),
    protocolType: z.string().describe('Such as consumer or connect. Empty if it has only ever had offsets.'),
    state: z.enum(GROUP_STATES),
    assignor: z.string().optional(),
    lag: count.describe('Of the partitions that are listed.'),
    members: listOf(member),
    partitions: listOf(place),
  })
  .meta({ id: 'Group' });

/** A short name is one of the group's own namespace. */
function topicFor(namespace: NamespaceName, given: string): TopicName {
  return parseTopicName(given.includes('/') ? given : `${formatNamespaceName(namespace)}/${given}`);
}

export const groupOperations = [
  operation('GET', NAMESPACE, '/groups', {
    id: 'listGroups',
    summary: "List a namespace's Kafka consumer groups, with their lag",
    right: 'consume',
    result: listOf(groupView),
    run: ({ inspector }, namespace) => inspector.groups.list(namespace),
  }),

  operation('GET', TOPIC, '/groups', {
    id: 'listTopicGroups',
    summary: 'List the Kafka consumer groups of a topic that the caller may use, with their lag on it',
    right: 'use',
    result: listOf(groupView),
    run: ({ inspector }, topic, { caller }) => inspector.groups.listOn(topic, caller),
  }),

  operation('GET', GROUP, '', {
    id: 'getGroup',
    summary: 'Describe a group, with its members, offsets and lag',
    right: 'consume',
    result: groupView,
    run: ({ inspector }, { namespace, groupId }) => inspector.groups.get(namespace, groupId),
  }),

  operation('DELETE', GROUP, '', {
    id: 'deleteGroup',
    summary: 'Delete a group that has no members, with its offsets',
    right: 'consume',
    run: ({ admin }, { namespace, groupId }) => admin.groups.delete(namespace, groupId),
  }),

  operation('POST', GROUP, '/reset', {
    id: 'resetGroup',
    summary: 'Set the offsets of a group that has no members',
    right: 'consume',
    body: z.strictObject({
      to: position,
      topic: z
        .string()
        .optional()
        .describe(
          'A topic or a partition. With one, the group is created if need be. By default, all of its topics.',
        ),
    }),
    async run({ admin }, { namespace, groupId }, { body: { to, topic: given } }) {
      if (given !== undefined) {
        const topic = topicFor(namespace, given);
        checkReadable(namespace, topic);
        return admin.groups.reset(namespace, groupId, topic, await positionIn(admin, topic, 'to', to));
      }
      if (typeof to === 'number') throw new ApiError('NOT_ALLOWED', 'to is invalid: an offset needs a topic');
      return admin.groups.reset(namespace, groupId, undefined, plainPosition(to));
    },
  }),
];
