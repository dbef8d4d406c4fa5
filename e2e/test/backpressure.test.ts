import { KiB, MiB } from '@varve/runtime';
import { eventually } from '@varve/testing';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { usageOf } from '../src/process-usage.ts';
import type { Standalone } from '../src/standalone.ts';
import { WireClient } from '../src/wire-client.ts';
import {
  ALL_PERMITS,
  errorLines,
  frameOf,
  messageOf,
  publish,
  roundTrip,
  sendFrame,
  startQuietStandalone,
  storedTexts,
} from './support/wire-traffic.ts';

/** What the kernel's buffers at both ends and the server's own queue may hold between them, generously. */
const IN_TRANSIT_BYTES = 48 * MiB;

let server: Standalone;
let url: string;
let restingMiB: number;

beforeEach(async () => {
  server = await startQuietStandalone();
  url = server.pulsarUrl;
  restingMiB = residentMiB();
});

afterEach(async () => {
  await server.kill();
  expect(errorLines(server)).toEqual([]);
});

function residentMiB(): number {
  return usageOf(server.process.child.pid).residentMiB;
}

/** Resolves to whether the bytes were taken, rather than the connection closed. */
function written(client: WireClient, bytes: Buffer): Promise<boolean> {
  return new Promise((resolve) => client.socket.write(bytes, (error) => resolve(!error)));
}

/** Offers one frame over and over, on a connection that reads nothing. */
class Flood {
  takenFrames = 0;
  private stopped = false;
  private readonly running: Promise<void>;

  constructor(
    private readonly client: WireClient,
    private readonly frame: Buffer,
  ) {
    client.socket.pause();
    this.running = this.run();
  }

  get takenBytes(): number {
    return this.takenFrames * this.frame.length;
  }

  /** Starts to read again. Resolves to how many frames were sent in all. */
  async relent(): Promise<number> {
    this.stopped = true;
    this.client.socket.resume();
    await this.running;
    return this.takenFrames;
  }

  private async run(): Promise<void> {
    const count = Math.ceil((64 * KiB) / this.frame.length);
    const burst = Buffer.alloc(count * this.frame.length, this.frame);
    while (!this.stopped && this.takenBytes < 1024 * MiB && (await written(this.client, burst))) {
      this.takenFrames += count;
    }
  }
}

/** Time is told in the server's own turns: it has had hundreds in which to take more, and has taken nothing. */
async function untilStalled(flood: Flood): Promise<void> {
  const witness = await WireClient.connect(url);
  for (let quietTurns = 0; quietTurns < 500; ) {
    const before = flood.takenBytes;
    await roundTrip(witness);
    quietTurns = flood.takenBytes === before ? quietTurns + 1 : 0;
  }
  await witness.close();
}

/** Takes and acknowledges all that a Shared subscription gives it, and collects the entry ids. */
async function startWorker(topic: string, subscription: string): Promise<Set<number>> {
  const worker = await WireClient.connect(url);
  const consumerId = await worker.subscribe(topic, subscription, 'shared');
  const received = new Set<number>();
  worker.on('message', ({ command: { messageId } }) => {
    received.add(Number(messageId.entryId));
    worker.send({ type: 'ack', consumerId, ackType: 'individual', messageIds: [messageId] });
  });
  worker.send({ type: 'flow', consumerId, messagePermits: ALL_PERMITS });
  return received;
}

test('consumers that grant every permit and stop reading are sent little, and their rival gets the rest', async () => {
  const [entryBytes, entries] = [256 * KiB, 512];
  const stalled = await WireClient.connect(url);
  const consumerId = await stalled.subscribe('jobs', 'shared', 'shared');
  stalled.send({ type: 'flow', consumerId, messagePermits: ALL_PERMITS });
  await roundTrip(stalled);
  stalled.socket.pause();
  const received = await startWorker('jobs', 'shared');

  const batch = Array<Buffer>(32).fill(Buffer.alloc(entryBytes, 'job'));
  for (let sent = 0; sent < entries; sent += batch.length) await publish(url, 'jobs', batch);
  // Round robin alone would give the stalled consumer half.
  const least = entries - IN_TRANSIT_BYTES / entryBytes;
  await eventually(() => received.size >= least && received.has(entries - 1), 'the rival to get the rest');

  // Each of these is owed the whole topic: 2 GiB between them.
  const loadedMiB = residentMiB();
  for (let index = 0; index < 16; index++) {
    const reader = await WireClient.connect(url);
    const readerId = await reader.subscribe('jobs', `stalled-${index}`, index % 2 ? 'shared' : 'exclusive');
    reader.send({ type: 'flow', consumerId: readerId, messagePermits: ALL_PERMITS });
    await reader.next('message');
    reader.socket.pause();
  }
  const latecomer = await startWorker('jobs', 'late');
  await eventually(() => latecomer.size === entries, 'a later subscription to get everything');
  expect(residentMiB() - loadedMiB).toBeLessThan(300);

  expect(received.size).toBeLessThan(entries);
  await stalled.close();
  await eventually(() => received.size === entries, 'what the stalled consumer held to be passed on');
});

test('a pinger that reads no replies is no longer read, and is served in full once it does', async () => {
  const pinger = await WireClient.connect(url);
  let pongs = 0;
  pinger.on('pong', () => pongs++);
  const flood = new Flood(pinger, frameOf({ type: 'ping' }));
  await untilStalled(flood);

  await publish(url, 'other', ['not delayed']);
  expect(await storedTexts(url, 'other')).toEqual(['not delayed']);
  expect(flood.takenBytes).toBeLessThan(IN_TRANSIT_BYTES);
  expect(residentMiB() - restingMiB).toBeLessThan(200);

  const pings = await flood.relent();
  await eventually(() => pongs === pings, 'a pong for every ping', 60_000);
});

test('a producer that reads no receipts is no longer read, while another on its topic goes on', async () => {
  const deaf = await WireClient.connect(url);
  // The longest ids make the longest receipts, which fill the way back soonest.
  const [producerId, sequenceId] = [-1, -1];
  await deaf.request((requestId) => ({ type: 'producer', topic: 'busy', producerId, requestId }));
  let receipts = 0;
  deaf.on('sendReceipt', () => receipts++);
  const flood = new Flood(
    deaf,
    frameOf({ type: 'send', producerId, sequenceId, highestSequenceId: -1 }, messageOf('')),
  );

  // A wait for the disk looks like a stall too, but ends before another producer's receipt comes.
  for (let before = -1; before !== flood.takenBytes; ) {
    before = flood.takenBytes;
    await publish(url, 'busy', ['not delayed']);
    await untilStalled(flood);
  }
  expect(flood.takenBytes).toBeLessThan(IN_TRANSIT_BYTES);
  expect(residentMiB() - restingMiB).toBeLessThan(400);

  const sends = await flood.relent();
  await eventually(() => receipts === sends, 'a receipt for every send', 60_000);
});

test('of many connections that each hold half a frame, the oldest are closed to bound memory', async () => {
  await publish(url, 'halves', ['earlier']);
  const frame = sendFrame(1, 0, messageOf(Buffer.alloc(5 * MiB, 'x')));
  const half = Math.floor(frame.length / 2);
  const holders: WireClient[] = [];
  // 750 MiB is sent, towards frames of twice that.
  for (let index = 0; index < 300; index++) {
    const holder = await WireClient.connect(url);
    await holder.createProducer('halves');
    await written(holder, frame.subarray(0, half));
    holders.push(holder);
  }
  await Promise.all(holders.slice(0, 200).map((holder) => holder.closed));
  expect(residentMiB() - restingMiB).toBeLessThan(500);

  for (const newest of holders.slice(-1)) {
    newest.socket.write(frame.subarray(half));
    await newest.next('sendReceipt');
  }
  await publish(url, 'halves', ['later']);
  const stored = await storedTexts(url, 'halves');
  expect(stored.map((text) => text.slice(0, 7))).toEqual(['earlier', 'xxxxxxx', 'later']);
});
