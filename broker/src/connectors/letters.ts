import { KiB } from '@varve/runtime';
import { formatTopicName } from '../catalog/names.ts';
import { messageLimitOf } from '../catalog/topic-settings.ts';
import { LETTER_KEEPER, letterTopicOf } from './connector-records.ts';
import type { Incoming } from './far-side.ts';
import type { Poster } from './poster.ts';
import { bytesOf } from './posting.ts';
import type { TaskScene } from './task-scene.ts';

/** Under the most that a message is read with. */
export const MAX_PROPERTIES = 5000;
const KEPT_BYTES = KiB;

export interface Letter {
  readonly message: Incoming;
  /** Where the original is. */
  readonly origin: string;
  readonly reason: string;
}

/** At least once. */
export async function sendLetters(
  { context, connector, partition }: TaskScene,
  poster: Poster,
  letters: readonly Letter[],
): Promise<void> {
  if (letters.length === 0) return;
  const topic = letterTopicOf(connector);
  const [to = topic] = await context.deadLetters.createdPartitionsOf(topic);
  const maxBytes = messageLimitOf(await context.catalog.settingsOf(to), context.maxMessageBytes);
  const messages = letters.map(({ message, origin, reason }): Incoming => {
    const labels = [
      { key: 'VARVE_CONNECTOR', value: connector.name },
      { key: 'VARVE_ORIGIN', value: origin },
      { key: 'VARVE_REASON', value: reason },
    ];
    const whole = { ...message, sequence: undefined, properties: [...message.properties, ...labels] };
    if (bytesOf(whole) <= maxBytes && message.properties.length <= MAX_PROPERTIES) return whole;
    const [key = null, value = null] = [message.key, message.value].map((part) =>
      part?.subarray(0, KEPT_BYTES),
    );
    return { ...whole, key, value, properties: [...labels, { key: 'VARVE_TRUNCATED', value: 'true' }] };
  });
  const producer = `varve-connector-${connector.id}-${formatTopicName(partition)}`;
  await poster.post({ to, producer, maxBytes, heldBy: LETTER_KEEPER }, messages);
}
