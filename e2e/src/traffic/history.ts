export type Protocol = 'pulsar' | 'kafka';

/** The last two are Kafka's groups, by their `group.protocol`. A commit counts as acks. */
export type SubscriptionType = 'Exclusive' | 'Shared' | 'Key_Shared' | 'classic' | 'consumer';

export type Part =
  | { readonly role: 'producer'; readonly isIdempotent?: boolean }
  | { readonly role: 'reader' }
  | { readonly role: 'consumer'; readonly subscription: string; readonly type: SubscriptionType };

/** Recorded before the actor first connects. Consumers and readers start at the earliest message. */
export type Joined = { readonly kind: 'joined'; readonly actor: string; readonly topic: string } & Part;

/** Each producer numbers its messages from 0. A topic's offsets are from 0 too, with no gaps. */
export type ClientEvent = { readonly actor: string } & (
  | { readonly kind: 'sent'; readonly number: number }
  | { readonly kind: 'confirmed'; readonly number: number; readonly offset: number }
  | { readonly kind: 'failed'; readonly number: number; readonly reason: string }
  | {
      readonly kind: 'received';
      readonly offset: number;
      readonly producer: string;
      readonly number: number;
      readonly key: string;
    }
  /** A Kafka consumer's first record has this leader epoch, or a later one differs in it from the one before. */
  | { readonly kind: 'epoch'; readonly epoch: number }
  /** Its receipt has come. */
  | { readonly kind: 'acked'; readonly offset: number }
  /** It could not open, go on or close. */
  | { readonly kind: 'error'; readonly reason: string }
  | { readonly kind: 'left' }
);

export type HistoryEvent =
  | Joined
  | ClientEvent
  | { readonly kind: 'fault'; readonly what: string }
  /** A server ended by itself, or failed to stop cleanly. */
  | { readonly kind: 'crashed'; readonly what: string }
  /** No fault is in force. What has been sent so far must be answered and delivered by the next `due`. */
  | { readonly kind: 'healed' }
  | { readonly kind: 'due' };

export type History = readonly HistoryEvent[];
export type EventOf<Kind extends HistoryEvent['kind']> = Extract<HistoryEvent, { kind: Kind }>;

export function eventsOf<Kind extends HistoryEvent['kind']>(history: History, kind: Kind): EventOf<Kind>[] {
  return history.filter((event): event is EventOf<Kind> => event.kind === kind);
}

/** Who is owed each message once: a subscription's consumers together, or a reader by itself. */
export function audienceOf(joined: Joined): string {
  return joined.role === 'consumer' ? `${joined.topic}/${joined.subscription}` : joined.actor;
}

/** Looks up how an actor joined. */
export function castOf(history: History): (actor: string) => Joined {
  const cast = new Map(eventsOf(history, 'joined').map((joined) => [joined.actor, joined]));
  return (actor) => {
    const joined = cast.get(actor);
    if (joined) return joined;
    throw new Error(`${actor} acts in a history that it never joined`);
  };
}

/** A line that `e2e/java/traffic` wrote. */
export function parseEvent(line: string): ClientEvent {
  const [kind, actor = '', first = '', second = '', third = '', key = ''] = line.split('\t');
  switch (kind) {
    case 'sent':
      return { kind, actor, number: Number(first) };
    case 'confirmed':
      return { kind, actor, number: Number(first), offset: Number(second) };
    case 'failed':
      return { kind, actor, number: Number(first), reason: second };
    case 'received':
      return { kind, actor, offset: Number(first), producer: second, number: Number(third), key };
    case 'epoch':
      return { kind, actor, epoch: Number(first) };
    case 'acked':
      return { kind, actor, offset: Number(first) };
    case 'error':
      return { kind, actor, reason: first };
    case 'left':
      return { kind, actor };
    default:
      throw new Error(`the clients reported an unknown event: ${line}`);
  }
}
