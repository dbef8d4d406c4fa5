import { audienceOf, type EventOf, type HistoryEvent, type Joined } from './history.ts';

interface Sender {
  readonly topic: string;
  readonly unanswered: Set<number>;
  readonly confirmed: EventOf<'confirmed'>[];
  sent: number;
  sentWhenHealed: number;
}

interface Audience {
  readonly topic: string;
  readonly members: Set<string>;
  readonly received: Set<number>;
  /** By offset. */
  readonly missing: Map<number, EventOf<'confirmed'>>;
}

/** What the cluster still owes its clients at some point of a history: answers to sends, and deliveries. */
export class Debts {
  private readonly senders = new Map<string, Sender>();
  private readonly audiences = new Map<string, Audience>();
  private readonly audienceByActor = new Map<string, Audience>();

  apply(event: HistoryEvent): void {
    switch (event.kind) {
      case 'joined':
        this.join(event);
        break;
      case 'sent':
      case 'confirmed':
      case 'failed':
        this.applyToSender(event);
        break;
      case 'received':
        this.audienceByActor.get(event.actor)?.received.add(event.offset);
        this.audienceByActor.get(event.actor)?.missing.delete(event.offset);
        break;
      case 'left':
        this.audienceByActor.get(event.actor)?.members.delete(event.actor);
        break;
      case 'healed':
        for (const sender of this.senders.values()) sender.sentWhenHealed = sender.sent;
        break;
    }
  }

  /** Those that date from before the last healing, in a line for each producer and audience. */
  overdue(): string[] {
    const lines: string[] = [];
    for (const [name, { unanswered }] of this.senders) {
      const late = [...unanswered].filter((number) => this.isDue(name, number));
      if (late.length > 0)
        lines.push(`${name} has no answer to ${late.length} sends, from number ${late[0]}`);
    }
    for (const [name, { members, missing }] of this.audiences) {
      const late = [...missing.values()].filter(({ actor, number }) => this.isDue(actor, number));
      if (members.size === 0 || late.length === 0) continue;
      lines.push(`${name} lacks ${late.length} confirmed messages, such as offset ${late[0]?.offset}`);
    }
    return lines;
  }

  private isDue(producer: string, number: number): boolean {
    return number < (this.senders.get(producer)?.sentWhenHealed ?? 0);
  }

  private join(joined: Joined): void {
    const { actor, topic } = joined;
    if (joined.role === 'producer') {
      this.senders.set(actor, { topic, unanswered: new Set(), confirmed: [], sent: 0, sentWhenHealed: 0 });
      return;
    }
    const audience = this.audiences.get(audienceOf(joined)) ?? this.newAudience(topic);
    audience.members.add(actor);
    this.audiences.set(audienceOf(joined), audience);
    this.audienceByActor.set(actor, audience);
  }

  private newAudience(topic: string): Audience {
    const backlog = [...this.senders.values()].flatMap((sender) =>
      sender.topic === topic ? sender.confirmed : [],
    );
    const missing = new Map(backlog.map((confirmed) => [confirmed.offset, confirmed]));
    return { topic, members: new Set(), received: new Set(), missing };
  }

  private applyToSender(event: EventOf<'sent' | 'confirmed' | 'failed'>): void {
    const sender = this.senders.get(event.actor);
    if (!sender) throw new Error(`${event.actor} sends, and is not a producer`);
    if (event.kind === 'sent') {
      sender.sent++;
      sender.unanswered.add(event.number);
      return;
    }
    sender.unanswered.delete(event.number);
    if (event.kind === 'failed') return;
    sender.confirmed.push(event);
    for (const { topic, received, missing } of this.audiences.values()) {
      if (topic === sender.topic && !received.has(event.offset)) missing.set(event.offset, event);
    }
  }
}
