import { topicPath } from '../../api/names.ts';
import { request } from '../../api/request.ts';
import type { Message, Offsets } from '../../api/views.ts';
import { readMessages } from './reading.ts';

export const MAX_KEPT_MESSAGES = 100;
const MAX_KEPT_CHARACTERS = 16 * 1024 * 1024;
const PARTITIONS_PER_STEP = 8;

export interface TailView {
  /** Newest first. */
  readonly messages: readonly Message[];
  /** Offsets that it passed over to keep up. */
  readonly skippedCount: number;
}

/** Follows the ends of all of a topic's partitions. A step costs the same however fast the topic is written. */
export class Tail {
  /** By partition, with the one that was read last at the end, so that each gets its turn. */
  private readonly nextOffsets = new Map<number | undefined, number>();
  private messages: readonly Message[] = [];
  private skippedCount = 0;

  constructor(private readonly topic: string) {}

  async step(signal: AbortSignal): Promise<TailView> {
    const offsets = await request<Offsets[]>(`${topicPath(this.topic)}/offsets`, { signal });
    const ends = new Map(offsets.map(({ partition, endOffset }) => [partition, endOffset]));
    const isFirstStep = this.nextOffsets.size === 0;
    for (const [partition, end] of ends) {
      // All that is in a partition added since the first step is new.
      const next = this.nextOffsets.get(partition) ?? (isFirstStep ? end : 0);
      // An end can only fall if the topic was made again.
      this.nextOffsets.set(partition, Math.min(next, end));
    }
    const grown = [...this.nextOffsets].filter(([partition, next]) => next < (ends.get(partition) ?? 0));
    for (const [partition, next] of grown.slice(0, PARTITIONS_PER_STEP)) {
      const from = Math.max(next, (ends.get(partition) ?? 0) - MAX_KEPT_MESSAGES);
      const path = topicPath(this.topic, partition);
      const { messages, nextOffset } = await readMessages(path, { from, limit: MAX_KEPT_MESSAGES }, signal);
      this.skippedCount += from - next;
      this.nextOffsets.delete(partition);
      this.nextOffsets.set(partition, nextOffset);
      this.messages = newestOf([...messages.toReversed(), ...this.messages]);
    }
    return { messages: this.messages, skippedCount: this.skippedCount };
  }
}

/** It always keeps one. */
function newestOf(messages: readonly Message[]): Message[] {
  const kept: Message[] = [];
  let characters = 0;
  for (const message of messages.slice(0, MAX_KEPT_MESSAGES)) {
    characters += lengthOf(message);
    if (kept.length > 0 && characters > MAX_KEPT_CHARACTERS) break;
    kept.push(message);
  }
  return kept;
}

function lengthOf({ key, keyBase64, value, valueBase64, decoded, properties }: Message): number {
  const texts = [key, keyBase64, value, valueBase64, decoded?.json, ...Object.entries(properties).flat()];
  return texts.reduce((sum, text) => sum + (text?.length ?? 0), 0);
}
