import { defaulted, optional, repeated, required } from '../../protobuf/fields.ts';
import { MessageType } from '../../protobuf/message-type.ts';
import { Enumeration, int64, string } from '../../protobuf/value-types.ts';
import { serverError } from '../common-tables.ts';
import { command } from './definition.ts';

const request = {
  requestId: required(1, int64),
  txnidLeastBits: defaulted(2, int64, 0),
  txnidMostBits: defaulted(3, int64, 0),
};

const response = {
  ...request,
  error: optional(4, serverError),
  message: optional(5, string),
};

const subscription = new MessageType('Subscription', {
  topic: required(1, string),
  subscription: required(2, string),
});

export const transactionCommands = {
  tcClientConnectRequest: command(62, {
    requestId: required(1, int64),
    tcId: required(2, int64),
  }),
  tcClientConnectResponse: command(63, {
    requestId: required(1, int64),
    error: optional(2, serverError),
    message: optional(3, string),
  }),
  newTxn: command(50, {
    requestId: required(1, int64),
    txnTtlMillis: defaulted(2, int64, 0),
    tcId: defaulted(3, int64, 0),
  }),
  newTxnResponse: command(51, response),
  addPartitionToTxn: command(52, { ...request, partitions: repeated(4, string) }),
  addPartitionToTxnResponse: command(53, response),
  addSubscriptionToTxn: command(54, { ...request, subscriptions: repeated(4, subscription) }),
  addSubscriptionToTxnResponse: command(55, response),
  endTxn: command(56, { ...request, txnAction: optional(4, new Enumeration(['commit', 'abort'])) }),
  endTxnResponse: command(57, response),
};
