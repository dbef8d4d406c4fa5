import type { Command, CommandOf, CommandType } from '@varve/protocol/pulsar';
import type { Need } from '../access/rights.ts';
import { parseNamespaceName, parseTopicName } from '../catalog/names.ts';

type Rule<Type extends CommandType> =
  /** It carries the token. No other command is read before that has been accepted. */
  | 'signs-in'
  /** It names nothing, or nothing but what its own connection has opened. */
  | 'own'
  /** It opens something, which holds its right for as long as it is open. */
  | 'held'
  /** Varve does not serve it to anybody. */
  | 'refused'
  | ((command: CommandOf<Type>) => Need);

const onTopic =
  (right: 'use' | 'produce') =>
  ({ topic }: { readonly topic: string }): Need => ({ right, place: parseTopicName(topic) });

/** What each command takes. One that is added to the protocol does not compile until it is here. */
const COMMAND_RULES: { readonly [Type in CommandType]: Rule<Type> } = {
  connect: 'signs-in',
  authResponse: 'signs-in',

  lookup: onTopic('use'),
  partitionedMetadata: onTopic('use'),
  getSchema: onTopic('use'),
  getOrCreateSchema: onTopic('produce'),
  getTopicsOfNamespace: ({ namespace }) => ({ right: 'consume', place: parseNamespaceName(namespace) }),

  producer: 'held',
  subscribe: 'held',
  watchTopicList: 'held',

  ping: 'own',
  pong: 'own',
  send: 'own',
  closeProducer: 'own',
  flow: 'own',
  ack: 'own',
  redeliverUnacknowledgedMessages: 'own',
  seek: 'own',
  getLastMessageId: 'own',
  consumerStats: 'own',
  unsubscribe: 'own',
  closeConsumer: 'own',
  watchTopicListClose: 'own',

  connected: 'refused',
  success: 'refused',
  error: 'refused',
  authChallenge: 'refused',
  message: 'refused',
  ackResponse: 'refused',
  activeConsumerChange: 'refused',
  reachedEndOfTopic: 'refused',
  getLastMessageIdResponse: 'refused',
  consumerStatsResponse: 'refused',
  partitionedMetadataResponse: 'refused',
  lookupResponse: 'refused',
  getTopicsOfNamespaceResponse: 'refused',
  watchTopicListSuccess: 'refused',
  watchTopicUpdate: 'refused',
  producerSuccess: 'refused',
  sendReceipt: 'refused',
  sendError: 'refused',
  getSchemaResponse: 'refused',
  getOrCreateSchemaResponse: 'refused',
  tcClientConnectRequest: 'refused',
  tcClientConnectResponse: 'refused',
  newTxn: 'refused',
  newTxnResponse: 'refused',
  addPartitionToTxn: 'refused',
  addPartitionToTxnResponse: 'refused',
  addSubscriptionToTxn: 'refused',
  addSubscriptionToTxnResponse: 'refused',
  endTxn: 'refused',
  endTxnResponse: 'refused',
};

/** What must be checked before the command is served, if anything must. */
export function needOf(command: Command): Need | undefined {
  const rule = command.type === 'unknown' ? 'refused' : COMMAND_RULES[command.type];
  return typeof rule === 'function' ? (rule as (command: Command) => Need)(command) : undefined;
}
