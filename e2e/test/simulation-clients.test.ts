import { decodeFrame, encodeCommand } from '@varve/protocol/pulsar';
import { FrameReader, MiB, sleep } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { expect, test } from 'vitest';
import { Dice } from '../src/dice.ts';
import { Coverage } from '../src/simulation/coverage.ts';
import { Consumer } from '../src/simulation/whole-cluster/clients/consumer.ts';
import { PulsarClient } from '../src/simulation/whole-cluster/clients/pulsar-client.ts';

const BROKER_URL = 'pulsar://broker:6650';

/** It delivers entry n on the nth subscribe. Just before, it sends entry 99 to the consumer that last closed. */
function serveLateDeliveries(connection) {
  const frames = new FrameReader(MiB);
  const send = (command) => connection.write(encodeCommand(command));
  const deliver = (consumerId, entryId) =>
    send({ type: 'message', consumerId, messageId: { ledgerId: 1, entryId } });
  let subscribes = 0;
  let closedId: number | undefined;
  const answer = ({ type, requestId, consumerId }) => {
    if (type === 'lookup') send({ type: 'lookupResponse', requestId, brokerServiceUrl: BROKER_URL });
    if (type === 'ping') send({ type: 'pong' });
    if (type === 'closeConsumer') closedId = consumerId;
    if (type !== 'subscribe') return;
    if (closedId !== undefined) deliver(closedId, 99);
    send({ type: 'success', requestId });
    deliver(consumerId, ++subscribes);
  };
  const data = (chunk) => {
    frames.push(chunk);
    for (let frame = frames.next(); frame; frame = frames.next()) answer(decodeFrame(frame).command);
  };
  connection.start({ data, drained() {}, closed() {} });
}

// The checker would blame the broker for it, as a delivery out of order or after its ack.
test('a reopened simulated consumer takes no delivery that was on its way to its predecessor', async () => {
  const simulation = new Simulation(1);
  const checked: number[] = [];
  await simulation.run(async () => {
    const { network } = simulation.machine('broker').start();
    await network.listen({ host: 'broker', port: 6650 }, serveLateDeliveries);
    const world = { simulation, dice: new Dice(1), coverage: new Coverage() };
    const topic = {
      name: 'orders',
      delivered: ({ command: { messageId } }) => ({ messageId, offset: messageId.entryId, count: 1 }),
    };
    const checker = { subscribing: () => (offset) => checked.push(offset), acknowledging() {} };
    const client = new PulsarClient(world, 'client', () => [BROKER_URL]);
    const consumer = new Consumer(client, topic, { name: 'main', type: 'exclusive', checker });
    void consumer.stayAttached();
    await sleep(simulation.clock, 5000);
    consumer.reopen();
    await sleep(simulation.clock, 5000);
  });
  expect(checked).toEqual([1, 2]);
});
