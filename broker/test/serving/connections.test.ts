import { decodeFrame, encodeCommand, encodeCommandHead, encodeMessage } from '@varve/protocol/pulsar';
import { FrameReader, MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { MAX_UNIDENTIFIED_CONNECTIONS } from '../../src/access/lobby.ts';
import { servePulsar } from '../../src/index.ts';
import { IDLE_UNLOAD_MS } from '../../src/topics/idle-pool.ts';
import { produce, publish, withCluster } from './cluster-rig.ts';

const ADDRESS = { host: 'a', port: 6650 };
const CONNECT = { type: 'connect', clientVersion: 'test', protocolVersion: 21 };
const SUBSCRIBE = {
  type: 'subscribe',
  topic: 't',
  subscription: 's',
  subType: 'exclusive',
  consumerId: 1,
  requestId: 1,
};
const PRODUCER = { type: 'producer', topic: 't', producerName: 'only', producerId: 1, requestId: 1 };

function withServer(story) {
  return withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await servePulsar(broker.process, ADDRESS, broker, { maxMessageBytes: 5 * MiB });
    await story(rig, broker);
  });
}

/** Sends the commands, and answers pings while its process runs. */
async function dial(rig, host, ...commands) {
  const process = rig.sim.machine(host).start();
  const connection = await process.network.connect(ADDRESS, 1000);
  const peer = { process, connection, heard: [], deliveredTo: [], closed: false };
  const frames = new FrameReader(MiB);
  connection.start({
    data(chunk) {
      frames.push(chunk);
      for (let frame = frames.next(); frame; frame = frames.next()) {
        const { command } = decodeFrame(frame);
        peer.heard.push(command.error ?? command.type);
        if (command.type === 'message') peer.deliveredTo.push(command.consumerId);
        if (command.type === 'closeConsumer') peer.onClose?.();
        if (command.type === 'ping') connection.write(encodeCommand({ type: 'pong' }));
      }
    },
    drained() {},
    closed() {
      peer.closed = true;
    },
  });
  for (const command of commands) connection.write(encodeCommand(command));
  await rig.pass(1000);
  return peer;
}

test('a connection that never says CONNECT is closed', () =>
  withServer(async (rig) => {
    const peer = await dial(rig, 'mute');
    expect(peer.closed).toBe(false);
    await rig.pass(15_000);
    expect(peer.closed).toBe(true);
  }));

test('a client that answers pings stays, and one that is frozen is closed', () =>
  withServer(async (rig) => {
    const [alive, frozen] = [await dial(rig, 'alive', CONNECT), await dial(rig, 'frozen', CONNECT)];
    frozen.process.pause();
    await rig.pass(120_000);
    frozen.process.resume();
    await rig.pass(5000);
    expect([alive.closed, frozen.closed]).toEqual([false, true]);
  }));

test.each([
  ['an exclusive subscription', SUBSCRIBE, 'consumerBusy', 'success'],
  ['a producer name', PRODUCER, 'producerBusy', 'producerSuccess'],
])('%s is refused while its holder answers, and handed over when it does not', (_, request, busy, granted) =>
  withServer(async (rig) => {
    await dial(rig, 'holder', CONNECT, request);
    expect((await dial(rig, 'rival', CONNECT, request)).heard).toEqual(['connected', busy]);
    rig.sim.machine('holder').powerOff();
    const successor = await dial(rig, 'successor', CONNECT, request);
    await rig.pass(6000);
    expect(successor.heard).toEqual(['connected', granted]);
  }),
);

test('a producer that is held back by a slow bookie is pinged, is not closed, and is read again', () =>
  withServer(async (rig) => {
    const peer = await dial(rig, 'producer', CONNECT, PRODUCER);
    const message = encodeMessage({ producerName: 'only', sequenceId: 0, publishTime: 0 }, Buffer.alloc(MiB));
    rig.bookie.pause();
    for (let sequenceId = 0; sequenceId < 24; sequenceId++) {
      peer.connection.write(encodeCommandHead({ type: 'send', producerId: 1, sequenceId }, message.length));
      peer.connection.write(message);
    }
    await rig.pass(12_000);
    expect(peer.connection.unsentBytes).toBeGreaterThan(MiB);
    expect(peer.heard).toEqual(['connected', 'producerSuccess', 'ping']);
    rig.bookie.resume();
    await rig.pass(20_000);
    expect(peer.heard.filter((type) => type === 'sendReceipt')).toHaveLength(24);
  }));

test('consumers that share a full connection take turns at it', () =>
  withServer(async (rig, broker) => {
    const producer = await produce(broker, 't');
    for (let count = 0; count < 12; count++) await publish(producer, 'x'.repeat(MiB / 2));
    const ids = [1, 2, 3];
    const subscribes = ids.map((id) => ({
      ...SUBSCRIBE,
      subscription: `s${id}`,
      consumerId: id,
      initialPosition: 'earliest',
    }));
    const peer = await dial(rig, 'consumers', CONNECT, ...subscribes);
    const flows = ids.map((consumerId) => encodeCommand({ type: 'flow', consumerId, messagePermits: 100 }));
    peer.connection.write(Buffer.concat(flows));
    await rig.pass(20_000);
    expect(peer.deliveredTo).toHaveLength(36);
    expect(new Set(peer.deliveredTo.slice(0, 9)).size).toBe(3);
  }));

test('closing a consumer fails if acks that asked for no receipt could not be applied', () =>
  withServer(async (rig, broker) => {
    const producer = await produce(broker, 't');
    await publish(producer, 'no longer in memory');
    producer.close();
    await rig.pass(2 * IDLE_UNLOAD_MS);
    const peer = await dial(rig, 'client', CONNECT, { ...SUBSCRIBE, initialPosition: 'earliest' });
    rig.bookie.kill();
    const messageIds = [{ ledgerId: producer.partition.topicId, entryId: 0 }];
    peer.connection.write(encodeCommand({ type: 'ack', consumerId: 1, ackType: 'individual', messageIds }));
    peer.connection.write(encodeCommand({ type: 'closeConsumer', consumerId: 1, requestId: 2 }));
    await rig.pass(15_000);
    expect(peer.heard).toEqual(['connected', 'success', 'persistenceError']);
  }));

test.each([undefined, 2])(
  'a consumer whose ack (request %s) could not be applied is let go, so that the message comes again',
  (requestId) =>
    withServer(async (rig, broker) => {
      const producer = await produce(broker, 't');
      await publish(producer, 'no longer in memory');
      producer.close();
      await rig.pass(2 * IDLE_UNLOAD_MS);
      const peer = await dial(rig, 'client', CONNECT, { ...SUBSCRIBE, initialPosition: 'earliest' });
      rig.bookie.kill();
      const messageIds = [{ ledgerId: producer.partition.topicId, entryId: 0 }];
      const ack = { type: 'ack', consumerId: 1, ackType: 'individual', messageIds, requestId };
      peer.connection.write(encodeCommand(ack));
      await rig.pass(1000);
      expect(peer.heard).toContain('closeConsumer');

      // A close that crosses the broker's must not pass for a receipt.
      peer.heard.length = 0;
      peer.connection.write(encodeCommand({ type: 'closeConsumer', consumerId: 1, requestId: 3 }));
      await rig.pass(1000);
      expect(peer.heard).toEqual(['persistenceError']);
    }),
);

test('a consumer that is sent to the next owner has its last acks taken, and is told only once', () =>
  withServer(async (rig, broker) => {
    const producer = await produce(broker, 't');
    await publish(producer, 'acknowledged as it leaves');
    const peer = await dial(rig, 'client', CONNECT, { ...SUBSCRIBE, initialPosition: 'earliest' });
    await rig.startBroker('b');
    await rig.pass(1000);
    const messageIds = [{ ledgerId: producer.partition.topicId, entryId: 0 }];
    const ack = encodeCommand({
      type: 'ack',
      consumerId: 1,
      ackType: 'individual',
      messageIds,
      requestId: 2,
    });
    peer.onClose = () => peer.connection.write(ack);
    await broker.stop();
    await rig.pass(1000);
    expect(peer.heard).toEqual(['connected', 'success', 'closeConsumer', 'ping', 'ackResponse']);
  }));

test('the sends behind a refused one are void, even while the earlier ones are unanswered (C3)', () =>
  withServer(async (rig, broker) => {
    const peer = await dial(rig, 'client', CONNECT, PRODUCER);
    for (const sequenceId of [0, 1, 2]) {
      const message = encodeMessage(
        { producerName: 'only', sequenceId, publishTime: 0 },
        Buffer.from('text'),
      );
      if (sequenceId === 1) message[message.length - 1] ^= 1;
      const head = encodeCommandHead({ type: 'send', producerId: 1, sequenceId }, message.length);
      peer.connection.write(Buffer.concat([head, message]));
    }
    await rig.pass(1000);
    expect(peer.heard.slice(2)).toEqual(['sendReceipt', 'checksumError', 'closeProducer']);
    expect(await publish(await produce(broker, 't'), 'next')).toBe(1);
  }));

test.each(['exclusive', 'shared'])(
  'a client that subscribes twice as %s is sent what it held again',
  (subType) =>
    withServer(async (rig, broker) => {
      const subscribe = { ...SUBSCRIBE, subType };
      const flow = { type: 'flow', consumerId: 1, messagePermits: 10 };
      const peer = await dial(rig, 'client', CONNECT, subscribe);
      await publish(await produce(broker, 't'), 'x');
      for (const command of [flow, subscribe, flow]) {
        peer.connection.write(encodeCommand(command));
        await rig.pass(500);
      }
      expect(peer.heard).toEqual(['connected', 'success', 'message', 'success', 'message']);
    }),
);

test('a flood of silent connections loses its oldest, and shuts nobody out', () =>
  withServer(async (rig) => {
    const [settled, oldest] = [await dial(rig, 'settled', CONNECT), await dial(rig, 'oldest')];
    const { network } = rig.sim.machine('flood').start();
    await Promise.all(
      Array.from({ length: MAX_UNIDENTIFIED_CONNECTIONS }, () => network.connect(ADDRESS, 1000)),
    );
    const late = await dial(rig, 'late', CONNECT);
    await rig.pass(1000);
    expect([settled, oldest, late].map(({ closed }) => closed)).toEqual([false, true, false]);
    expect(late.heard).toEqual(['connected']);
  }));
