import { hasCode, type RequestOf, type RpcClient, toError } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import type { BrokerListing } from './broker-records.ts';
import type { BrokerService, Verdict } from './broker-service.ts';

const ORDER_TIMEOUT_MS = 20_000;

export type OrderMethod = 'Order' | 'GroupOrder' | 'Tidy';

/** A call that was refused did nothing. Any other that fails may have been carried out. */
export async function askOwner<Method extends OrderMethod>(
  client: RpcClient<BrokerService>,
  { pulsarUrl }: BrokerListing,
  method: Method,
  request: RequestOf<BrokerService, Method>,
): Promise<Verdict> {
  try {
    return await client.call(method, request, ORDER_TIMEOUT_MS);
  } catch (cause) {
    const code = hasCode(cause, 'RPC_REFUSED') ? 'NOT_HERE' : 'OUTCOME_UNKNOWN';
    const problem = `the owner, ${pulsarUrl}, did not confirm it: ${toError(cause).message}`;
    throw new BrokerError(code, problem, { cause });
  }
}
