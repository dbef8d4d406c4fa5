import type { ReplyOf, RpcService } from '@varve/runtime';
import { z } from 'zod';
import { PLAIN_NAME } from '../catalog/names.ts';

const plainName = z.string().regex(PLAIN_NAME);
const bundle = z.object({ tenant: plainName, namespace: plainName, bundle: z.int().nonnegative() });
const load = z.number().nonnegative();

/** `proto/broker.proto` says what each of these means. */
export const BROKER_SERVICE = {
  name: 'varve.v1.Broker',
  methods: {
    Heartbeat: {
      request: z.object({ knownRevision: z.int() }),
      reply: z.object({
        brokerId: z.string(),
        available: z.boolean(),
        reachesBookies: z.boolean(),
        load,
        revision: z.int(),
        bundles: z.array(z.object({ path: z.string(), epoch: z.int() })),
      }),
    },
    Claim: {
      request: z.object({ bundle, load }),
      reply: z.object({ brokerId: z.string(), held: z.boolean(), load }),
    },
    HandOver: {
      request: z.object({ bundle, destinationId: z.string().optional() }),
      reply: z.object({}),
    },
  },
} satisfies RpcService;

export type BrokerService = typeof BROKER_SERVICE;
export type Heartbeat = ReplyOf<BrokerService, 'Heartbeat'>;

/** No broker has this one, so the reply lists its bundles. */
export const NO_REVISION = -1;
