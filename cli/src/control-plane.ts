import { fileURLToPath } from 'node:url';
import type { Rpc } from '@varve/runtime';
import { grpcRpc } from '@varve/runtime/grpc';

/** Relative to the bundle, whose files are all in `dist`. */
const PROTO_DIRECTORY = new URL('../proto', import.meta.url);

export function openControlPlane(): Rpc {
  return grpcRpc(fileURLToPath(PROTO_DIRECTORY));
}
