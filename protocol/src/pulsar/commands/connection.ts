import { defaulted, optional, required } from '../../protobuf/fields.ts';
import { bytes, int32, int64, string } from '../../protobuf/value-types.ts';
import { authData, featureFlags, schema, serverError } from '../common-tables.ts';
import { command } from './definition.ts';

export const connectionCommands = {
  connect: command(2, {
    clientVersion: required(1, string),
    authData: optional(3, bytes),
    protocolVersion: defaulted(4, int32, 0),
    authMethodName: optional(5, string),
    proxyToBrokerUrl: optional(6, string),
    originalPrincipal: optional(7, string),
    originalAuthData: optional(8, string),
    originalAuthMethod: optional(9, string),
    featureFlags: optional(10, featureFlags),
    proxyVersion: optional(11, string),
  }),
  connected: command(3, {
    serverVersion: required(1, string),
    protocolVersion: defaulted(2, int32, 0),
    maxMessageSize: optional(3, int32),
    featureFlags: optional(4, featureFlags),
  }),
  success: command(13, {
    requestId: required(1, int64),
    schema: optional(2, schema),
  }),
  error: command(14, {
    requestId: required(1, int64),
    error: required(2, serverError),
    message: required(3, string),
  }),
  ping: command(18, {}),
  pong: command(19, {}),
  authChallenge: command(36, {
    serverVersion: optional(1, string),
    challenge: optional(2, authData),
    protocolVersion: defaulted(3, int32, 0),
  }),
  authResponse: command(37, {
    clientVersion: optional(1, string),
    response: optional(2, authData),
    protocolVersion: defaulted(3, int32, 0),
  }),
};
