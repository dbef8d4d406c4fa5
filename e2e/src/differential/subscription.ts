/** Version 0 of a consumer's metadata, with no user data. */
export function subscriptionTo(topic: string): Buffer {
  const [version, oneTopic, noData] = [Buffer.of(0, 0), Buffer.of(0, 0, 0, 1), Buffer.alloc(4, 0xff)];
  return Buffer.concat([version, oneTopic, Buffer.of(0, topic.length), Buffer.from(topic), noData]);
}
