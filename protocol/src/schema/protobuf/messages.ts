import type { DescFile, DescMessage } from '@bufbuild/protobuf';

/** Nested ones too, each before those within it. */
export function messagesIn(file: DescFile): DescMessage[] {
  const within = (message: DescMessage): DescMessage[] => [
    message,
    ...message.nestedMessages.flatMap(within),
  ];
  return file.messages.flatMap(within);
}

/** @param indexes of a top-level message, and then of each that is nested in the last. Maps' entries count. */
export function messageAt(
  file: DescFile,
  [first = 0, ...nested]: readonly number[],
): DescMessage | undefined {
  let message = file.messages[first];
  for (const index of nested) {
    const wanted = message?.proto.nestedType[index];
    message = message?.nestedMessages.find(({ proto }) => proto === wanted);
  }
  return message;
}

/** The indexes of the messages that producers are likely to send: those that no other one uses, and the first. */
export function likelyRoots(file: DescFile): number[] {
  const used = new Set<DescMessage | undefined>();
  for (const message of messagesIn(file)) {
    for (const field of message.fields) if (field.message !== message) used.add(field.message);
  }
  const unused = file.messages.flatMap((message, index) => (used.has(message) ? [] : [index]));
  return [...new Set([...unused, 0])];
}
