import { BrokerError } from '../broker-error.ts';
import { quote } from '../catalog/names.ts';
import type { Consumer, ConsumerOptions, SubscriptionType } from './consumer.ts';
import type { DispatchContext, Dispatcher } from './dispatcher.ts';
import { checkRanges, KeyRanges } from './key-ranges.ts';
import { KeyRouter } from './key-router.ts';
import { KEY_SLOTS, KeySlots } from './key-slots.ts';
import { RoundRobinRouter } from './round-robin-router.ts';
import { SharedDispatcher } from './shared-dispatcher.ts';
import { SingleDispatcher } from './single-dispatcher.ts';

/** Each consumer of a Key_Shared subscription needs a slot. */
const MAX_CONSUMERS = KEY_SLOTS;

/** How a subscription is consumed. Its first consumer decides, for as long as it has any. */
export interface Attachment {
  readonly type: SubscriptionType;
  /** All that its consumers must agree on, in words. */
  readonly mode: string;
  readonly dispatcher: Dispatcher;
}

export function attach(context: DispatchContext, first: ConsumerOptions): Attachment {
  return { type: first.type, mode: modeOf(first), dispatcher: dispatcherFor(context, first) };
}

export function isShared(type: SubscriptionType | undefined): boolean {
  return type === 'shared' || type === 'keyShared';
}

export function checkMayJoin(
  subscription: string,
  attachment: Attachment | undefined,
  others: ReadonlySet<Consumer>,
  joining: ConsumerOptions,
): void {
  const busy = (problem: string): BrokerError =>
    new BrokerError('CONSUMER_BUSY', `the subscription ${quote(subscription)} ${problem}`);
  if (joining.readsCompacted && isShared(joining.type))
    throw new BrokerError(
      'NOT_ALLOWED',
      'only an Exclusive or Failover subscription can read a topic compacted',
    );
  if (attachment && attachment.mode !== modeOf(joining)) {
    throw busy(`has consumers of type ${attachment.mode}, not ${modeOf(joining)}`);
  }
  if (attachment?.type === 'exclusive') throw busy('is exclusive, and has a consumer');
  if (others.size >= MAX_CONSUMERS) throw busy(`has reached its limit of ${MAX_CONSUMERS} consumers`);
  if (!joining.keyRanges) return;
  checkRanges(
    joining.keyRanges,
    [...others].flatMap(({ keyRanges }) => keyRanges ?? []),
  );
}

function modeOf({ type, keyRanges, unordered }: ConsumerOptions): string {
  if (type !== 'keyShared') return type;
  return `${type}${keyRanges ? ' with sticky ranges' : ''}${unordered ? ' out of order' : ''}`;
}

function dispatcherFor(context: DispatchContext, first: ConsumerOptions): Dispatcher {
  switch (first.type) {
    case 'exclusive':
    case 'failover':
      return new SingleDispatcher(context, first.type);
    case 'shared':
      return new SharedDispatcher(context, new RoundRobinRouter());
    case 'keyShared': {
      const assignment = first.keyRanges ? new KeyRanges<Consumer>() : new KeySlots<Consumer>();
      return new SharedDispatcher(context, new KeyRouter(assignment, first.unordered ?? false));
    }
  }
}
