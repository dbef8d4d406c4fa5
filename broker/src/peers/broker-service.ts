import type { ReplyOf, RpcService } from '@varve/runtime';
import { z } from 'zod';
import { BROKER_ERROR_CODES } from '../broker-error.ts';
import { PLAIN_NAME } from '../catalog/names.ts';

const plainName = z.string().regex(PLAIN_NAME);
const bundle = z.object({ tenant: plainName, namespace: plainName, bundle: z.int().nonnegative() });
const load = z.number().nonnegative();
const verdict = z.object({
  outcome: z.string().optional(),
  refusal: z.object({ code: z.enum(BROKER_ERROR_CODES), message: z.string() }).nullish(),
});
export type Verdict = z.infer<typeof verdict>;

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
      reply: z.object({ brokerId: z.string(), held: z.boolean(), load, epoch: z.int() }),
    },
    HandOver: {
      request: z.object({ bundle, destinationId: z.string().optional() }),
      reply: z.object({}),
    },
    Farewell: { request: z.object({ brokerId: z.string() }), reply: z.object({}) },
    Order: { request: z.object({ topic: z.string(), name: z.string(), order: z.string() }), reply: verdict },
    GroupOrder: { request: z.object({ bundle, name: z.string(), order: z.string() }), reply: verdict },
    Tidy: { request: z.object({ bundle, release: z.boolean() }), reply: verdict },
    Checkup: { request: z.object({}), reply: z.object({ checkup: z.string() }) },
    CheckTopic: { request: z.object({ topic: z.string() }), reply: z.object({ checkup: z.string() }) },
    Activity: { request: z.object({}), reply: z.object({ activity: z.string() }) },
  },
} satisfies RpcService;

export type BrokerService = typeof BROKER_SERVICE;
export type Heartbeat = ReplyOf<BrokerService, 'Heartbeat'>;

/** No broker has this one, so the reply lists its bundles. */
export const NO_REVISION = -1;
