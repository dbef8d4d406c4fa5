// Three workers share one subscription. Each job goes to one of them, and one that keeps failing is set aside.
import { startStandalone } from 'varve';
import { connect, createAdmin, schema } from 'varve/client';

const JOBS = ['resize a.png', 'resize b.png', 'resize broken.png', 'resize c.png', 'resize d.png'];

await using server = await startStandalone();
await using client = await connect(server.pulsarUrl);
const admin = createAdmin(server.httpUrl);
const text = { schema: schema.string() };

await admin.topics.create('jobs');
await admin.subscriptions.setDeadLetterPolicy('jobs', 'workers', { maxDeliveries: 3 });

let unfinished = JOBS.length;
const finished = new AbortController();

function finish(outcome: string): void {
  console.log(outcome);
  if (--unfinished === 0) finished.abort();
}

async function work(name: string): Promise<void> {
  const backoff = { firstMs: 50, longestMs: 200 };
  const consumer = await client.consumer('jobs', {
    ...text,
    subscription: 'workers',
    type: 'shared',
    start: 'earliest',
    backoff,
  });
  for await (const job of consumer.messages(finished)) {
    if (job.value.includes('broken')) {
      consumer.nack(job);
      continue;
    }
    consumer.ack(job);
    finish(`${name} did: ${job.value}`);
  }
}

async function watchDeadLetters(): Promise<void> {
  const letters = await client.reader('jobs-workers-DLQ');
  for await (const { data, properties } of letters.messages(finished))
    finish(`set aside after ${properties.VARVE_DELIVERIES} tries: ${data}`);
}

const producer = await client.producer('jobs', text);
await producer.sendAll(JOBS.map((value) => ({ value })));
await Promise.all([work('worker-1'), work('worker-2'), work('worker-3'), watchDeadLetters()]);
