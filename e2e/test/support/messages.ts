// Names and messages for tests of our own client, and ways to receive them.
import { randomUUID } from 'node:crypto';

export const newName = () => `t${randomUUID().slice(0, 13)}`;
export const newTopic = (namespace = 'public/default') => `persistent://${namespace}/${newName()}`;
export const numbered = (count, first = 0) =>
  Array.from({ length: count }, (_, index) => String(first + index));
export const keyed = (count, keys) => numbered(count).map((value) => ({ value, key: `k${value % keys}` }));
export const texts = (messages) => messages.map(({ data }) => data.toString());
export const sorted = (numbers) => [...numbers].sort((a, b) => a - b);

export async function take(source, count) {
  const messages = [];
  const signal = AbortSignal.timeout(20_000);
  while (messages.length < count) {
    messages.push(...(await source.receiveBatch({ maxMessages: count - messages.length, signal })));
  }
  return messages;
}

export async function readAll(reader) {
  const messages = [];
  while (await reader.hasMessageAvailable()) messages.push(await reader.receive());
  return messages;
}
