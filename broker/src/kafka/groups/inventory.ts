import { ERRORS, type OutgoingResponse } from '@varve/protocol/kafka';
import { hasCode } from '@varve/runtime';
import { quote } from '../../catalog/names.ts';
import type { Group } from '../../groups/group.ts';
import { GroupError } from '../../groups/group-error.ts';
import type { Call, Handlers } from '../call.ts';
import { wireAssignment } from './consumer.ts';
import { deskOf, forEachGroup, groupRefusalOf } from './group-call.ts';

/** Before it, a group that does not exist is described as dead, with no error. */
const FIRST_DESCRIBE_VERSION_WITH_NOT_FOUND = 6;
/** The bits for read, delete and describe. Whoever may see a group may do all three. */
const GROUP_OPERATIONS = (1 << 3) | (1 << 6) | (1 << 8);
const CONSUMER_MEMBER_TYPE = 1;

type ClassicRow = OutgoingResponse<'describeGroups'>['groups'][number];
type ConsumerRow = OutgoingResponse<'consumerGroupDescribe'>['groups'][number];

export const INVENTORY_HANDLERS: Handlers<
  'listGroups' | 'describeGroups' | 'consumerGroupDescribe' | 'deleteGroups'
> = {
  async listGroups({ statesFilter, typesFilter }, call) {
    const hasState = filterOf(statesFilter);
    const hasType = filterOf(typesFilter);
    try {
      const all = await (await deskOf(call)).list(({ id, membership }) => ({
        groupId: id,
        protocolType: membership.protocolType,
        groupState: membership.state,
        groupType: membership.protocol,
      }));
      return {
        groups: all.filter(({ groupState, groupType }) => hasState(groupState) && hasType(groupType)),
      };
    } catch (error) {
      if (hasCode(error, 'NOT_AUTHORIZED')) return { groups: [] };
      const retry = 'coordinatorLoadInProgress';
      return { ...groupRefusalOf(error, call, { NOT_HERE: retry, OUTCOME_UNKNOWN: retry }), groups: [] };
    }
  },

  async describeGroups({ groupIds, includeAuthorizedOperations }, call) {
    const authorizedOperations = includeAuthorizedOperations ? GROUP_OPERATIONS : undefined;
    const describe = (group: Group): ClassicRow => ({ ...classicRowOf(group), authorizedOperations });
    const refuse = (groupId: string, error: unknown): ClassicRow => {
      const isMissing = hasCode(error, 'GROUP_NOT_FOUND');
      const blank = {
        groupId,
        groupState: isMissing ? 'Dead' : '',
        protocolType: '',
        protocolName: '',
        members: [],
      };
      if (isMissing && call.version < FIRST_DESCRIBE_VERSION_WITH_NOT_FOUND) return blank;
      return { ...blank, ...groupRefusalOf(error, call) };
    };
    return {
      groups: await forEachGroup(call, groupIds, (desk, id) => desk.actAsOwner(id, describe), refuse),
    };
  },

  async consumerGroupDescribe({ groupIds, includeAuthorizedOperations }, call) {
    const authorizedOperations = includeAuthorizedOperations ? GROUP_OPERATIONS : undefined;
    const describe = (group: Group): ConsumerRow => ({ ...consumerRowOf(group, call), authorizedOperations });
    const blank = { groupState: '', groupEpoch: 0, assignmentEpoch: 0, assignorName: '', members: [] };
    const refuse = (groupId: string, error: unknown): ConsumerRow => ({
      groupId,
      ...blank,
      ...groupRefusalOf(error, call),
    });
    return {
      groups: await forEachGroup(call, groupIds, (desk, id) => desk.actAsOwner(id, describe), refuse),
    };
  },

  async deleteGroups({ groupIds }, call) {
    const results = await forEachGroup<{ groupId: string; errorCode: number }>(
      call,
      groupIds,
      (desk, groupId) =>
        desk.actAsOwner(groupId, (group) => {
          group.checkDeletable();
          desk.audit('delete a group', groupId);
          group.erase();
          return { groupId, errorCode: ERRORS.none };
        }),
      (groupId, error) => ({ groupId, ...groupRefusalOf(error, call) }),
    );
    return { results };
  },
};

/** An empty one lets everything through. */
function filterOf(given: readonly string[]): (value: string) => boolean {
  const wanted = new Set(given.map((each) => each.trim().toLowerCase()));
  return (value) => wanted.size === 0 || wanted.has(value.toLowerCase());
}

function classicRowOf(group: Group): ClassicRow {
  group.checkExists();
  if (group.membership.protocol !== 'classic') throw ofOtherProtocol(group);
  const { state, ...description } = group.membership.describe();
  return { ...description, groupId: group.id, groupState: state };
}

function consumerRowOf(group: Group, call: Call): ConsumerRow {
  group.checkExists();
  if (group.membership.protocol !== 'consumer') throw ofOtherProtocol(group);
  const { state, assignor, members, ...epochs } = group.membership.describe();
  const rows = members.map((member) => ({
    ...member,
    memberEpoch: member.epoch,
    subscribedTopicNames: member.topicNames,
    subscribedTopicRegex: member.pattern ?? '',
    assignment: wireAssignment(member.assignment, call),
    targetAssignment: wireAssignment(member.target, call),
    memberType: CONSUMER_MEMBER_TYPE,
  }));
  return { ...epochs, groupId: group.id, groupState: state, assignorName: assignor, members: rows };
}

/** Clients then ask in the other way. */
function ofOtherProtocol({ id, membership }: Group): GroupError {
  return new GroupError('groupIdNotFound', `the group ${quote(id)} uses the ${membership.protocol} protocol`);
}
