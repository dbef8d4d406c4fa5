import { decodeBatch, decodeMessage, type Frame, type MessageId } from '@varve/protocol/pulsar';
import { invariant } from '@varve/runtime';
import type { Dice } from '../../../dice.ts';
import type { SubscriptionChecker } from '../../checker/subscription-checker.ts';
import { TopicChecker } from '../../checker/topic-checker.ts';
import type { Report } from '../../checker/violation.ts';
import type { World } from '../../world.ts';
import type { Plan } from '../plan.ts';

export interface Delivery {
  readonly messageId: MessageId;
  readonly offset: number;
  readonly count: number;
}

/** It starts with the words that tell the checker whose it is. */
export function drawValue(dice: Dice, producer: string, index: number): Buffer {
  return Buffer.alloc(Math.floor(dice.spread(24, 400)), `${producer} ${index} `);
}

/** What the clients of one topic have in common: its name, and the checkers that hear what they are told. */
export class Topic {
  readonly name: string;
  readonly report: Report;
  readonly checker: TopicChecker;
  readonly subscriptions: SubscriptionChecker[] = [];
  private truncatedOffset = 0;
  private ledgerId: MessageId['ledgerId'] | undefined;

  constructor(
    world: World,
    readonly shortName: string,
    private readonly plan: Plan,
  ) {
    this.name = `persistent://public/default/${shortName}`;
    this.report = (rule, story) => world.report(rule, `in ${shortName}, ${story}`);
    this.checker = new TopicChecker(this.report, plan.settings.deduplication);
  }

  /** Retention may have deleted what is below it. */
  get deletableOffset(): number {
    return this.plan.deletesOnAck
      ? Math.min(...this.subscriptions.map((each) => each.firstUnacknowledged))
      : this.truncatedOffset;
  }

  /** Ahead of a truncation: nobody is owed what has been seen so far. Returns the offset that follows it. */
  giveUpSeen(): number {
    this.truncatedOffset = this.checker.firstThatFails((offset) => {
      for (const subscription of this.subscriptions) subscription.acknowledging(offset);
      return true;
    }, this.truncatedOffset);
    return this.truncatedOffset;
  }

  /** No run is long enough for a topic to need a second ledger id. */
  offsetOf({ ledgerId, entryId }: MessageId): number {
    this.ledgerId ??= ledgerId;
    if (ledgerId !== this.ledgerId) this.report('C1', `ids went from ledger ${this.ledgerId} to ${ledgerId}`);
    return Number(entryId);
  }

  delivered({ command, message }: Frame): Delivery {
    invariant(command.type === 'message', 'a consumer is handed only messages');
    const { messageId } = command;
    const { metadata, payload } = decodeMessage(message);
    const { producerName, sequenceId, numMessagesInBatch: count } = metadata;
    const offset = this.offsetOf(messageId);
    if (this.checker.knows(producerName)) {
      this.checker.delivered(offset, producerName, Number(sequenceId), message);
    } else {
      const values =
        count === undefined ? [payload] : decodeBatch(payload, count).map((each) => each.payload);
      this.checker.deliveredValues(offset, values);
    }
    return { messageId, offset, count: count ?? 1 };
  }
}
