// kafkajs, as e2e/src/clients/zoned-peer.ts describes.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const PAUSE_MS = 50;

const [project, servers, topic, zone, waitMs] = process.argv.slice(2);
const { Kafka, Partitioners, logLevel } = createRequire(join(project, 'package.json'))('kafkajs');
const kafka = new Kafka({
  brokers: servers.split(','),
  clientId: `kafkajs;zone=${zone}`,
  logLevel: logLevel.NOTHING,
});
const producer = kafka.producer({
  idempotent: true,
  metadataMaxAge: 1000,
  createPartitioner: Partitioners.DefaultPartitioner,
  retry: { retries: Number.MAX_SAFE_INTEGER, maxRetryTime: 1000 },
});
const consumer = kafka.consumer({
  groupId: topic,
  metadataMaxAge: 1000,
  maxWaitTimeInMs: Number(waitMs),
  sessionTimeout: 120_000,
  rebalanceTimeout: 120_000,
});
let isSending = false;
let sent = 0;
let sending = Promise.resolve();
const seen = new Set();

async function keepSending() {
  while (isSending) {
    await producer.send({ topic, messages: [{ value: `kafkajs-${sent++}` }] });
    await sleep(PAUSE_MS);
  }
}

async function eachMessage({ message: { offset, value } }) {
  const line = `read ${offset} ${value}`;
  // When a leader changes, this client can fetch the same offsets from both the old and the new.
  if (seen.has(line)) return;
  seen.add(line);
  console.log(line);
  if (String(value) === 'go') {
    isSending = true;
    sending = keepSending();
  } else if (String(value) === 'stop') {
    isSending = false;
    await sending;
    console.log(`sent ${sent}`);
  }
}

consumer.on(consumer.events.FETCH, () => console.log('fetched'));
consumer.on(consumer.events.CRASH, ({ payload }) => console.log(`failed ${payload.error}`));
await Promise.all([producer.connect(), consumer.connect()]);
await consumer.subscribe({ topic, fromBeginning: true });
await consumer.run({ eachMessage });
