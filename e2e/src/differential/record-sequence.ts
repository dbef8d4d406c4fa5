import { COMPRESSIONS, type Compression, type ResponseOf } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { DAMAGES, FIRST_TIMESTAMP, randomBatch, TIMESTAMP_SPAN_MS } from './batches.ts';
import { type Conversation, TIMEOUT_MS } from './conversation.ts';
import { mostly, someOf, takeSteps } from './steps.ts';

const STEPS = 150;
const PARTITIONS = 2;
const FIRST_PRODUCE_VERSION_WITH_ZSTD = 7;
const FIRST_FETCH_VERSION_WITH_ZSTD = 10;
const [LATEST, EARLIEST, GREATEST] = [-1, -2, -3];
/** Far from any that a server has reached. */
const FUTURE_EPOCH = 1_000_000;

interface Partition {
  readonly name: string;
  readonly index: number;
  endOffset: number;
}

interface IdempotentProducer {
  readonly id: number;
  epoch: number;
  readonly nextSequence: Map<Partition, number>;
  readonly sent: { partition: Partition; batch: Buffer }[];
}

/** Writes, reads, searches and cuts two topics. Requests also name a partition and a topic that do not exist. */
export async function recordSequence(talk: Conversation): Promise<void> {
  const { dice } = talk;
  const names = [talk.name('a'), talk.name('b')];
  for (const name of names) await talk.createTopic(name, PARTITIONS);
  const partitionsOf = (name: string, ...indexes: number[]): Partition[] =>
    indexes.map((index) => ({ name, index, endOffset: 0 }));
  const real = names.flatMap((name) => partitionsOf(name, 0, 1));
  /** Those that no record has been deleted from. */
  const whole = new Set(real);
  const absent = [...partitionsOf(talk.name('a'), PARTITIONS, -1), ...partitionsOf(talk.name('absent'), 0)];
  const some = (): Partition[] => [
    ...someOf(dice, real, 3),
    ...(dice.chance(0.15) ? [dice.pick(absent)] : []),
  ];
  const offsetIn = ({ endOffset }: Partition): number =>
    mostly(dice, dice.whole(0, endOffset), endOffset, endOffset + 1, -1, -5);
  // Only later versions carry zstd, so half of the sequences do without it.
  const hasZstd = dice.chance(0.5);
  const compression = (): Compression => dice.pick(COMPRESSIONS.filter((name) => hasZstd || name !== 'zstd'));
  const produceVersion = (): number =>
    talk.versionOf('produce', hasZstd ? FIRST_PRODUCE_VERSION_WITH_ZSTD : 0);
  const producers = [await newProducer(talk), await newProducer(talk)];

  async function produceSound(): Promise<void> {
    const batches = new Map<Partition, Buffer>();
    for (const partition of some())
      batches.set(partition, await randomBatch(dice, { compression: compression() }));
    await produce(
      talk,
      batches,
      mostly(dice, produceVersion(), talk.versionOf('produce')),
      dice.pick([-1, 1]),
    );
  }

  async function produceWithBadAcks(): Promise<void> {
    await produce(
      talk,
      new Map([[dice.pick(real), await randomBatch(dice)]]),
      produceVersion(),
      dice.pick([-2, 2]),
    );
  }

  async function produceDamaged(): Promise<void> {
    const [label, damage] = dice.pick(Object.entries(DAMAGES));
    const batch = await randomBatch(dice, { count: 3, compression: compression() });
    talk.record(`the next batch has ${label}`, null);
    await produce(talk, new Map([[dice.pick(real), damage(batch)]]), produceVersion());
  }

  async function produceInSequence(): Promise<void> {
    const [producer, partition, count] = [dice.pick(producers), dice.pick(real), dice.whole(1, 3)];
    if (dice.chance(0.1)) {
      producer.epoch++;
      producer.nextSequence.clear();
    }
    const next = producer.nextSequence.get(partition) ?? 0;
    const baseSequence = mostly(dice, next, next + 1, Math.max(0, next - 1), 0);
    const epoch = mostly(dice, producer.epoch, producer.epoch, Math.max(0, producer.epoch - 1));
    talk.record(
      `the next batch has ${count} from sequence ${baseSequence}, epoch ${epoch}, of producer ${producers.indexOf(producer)}`,
      null,
    );
    const batch = await randomBatch(dice, {
      count,
      compression: compression(),
      producer: { id: producer.id, epoch, baseSequence },
    });
    const { endOffset } = partition;
    await produce(talk, new Map([[partition, batch]]), produceVersion());
    producer.sent.push({ partition, batch });
    if (partition.endOffset > endOffset && epoch === producer.epoch) {
      producer.nextSequence.set(partition, baseSequence + count);
    }
  }

  async function retry(): Promise<void> {
    const { sent } = dice.pick(producers);
    if (sent.length === 0) return;
    const { partition, batch } = dice.pick(sent.slice(dice.chance(0.5) ? -3 : 0));
    await produce(talk, new Map([[partition, batch]]), produceVersion());
  }

  function fetch(): Promise<unknown> {
    const wanted = some();
    const limit = (): number => dice.pick([MiB, MiB, 1000, 300, 1, 0]);
    const topics = byTopic(wanted, (partition) => ({
      fetchOffset: offsetIn(partition),
      maxBytes: limit(),
      currentLeaderEpoch: mostly(dice, -1, -1, FUTURE_EPOCH),
    }));
    // Kafka fills what is left of this limit with part of a batch, and so has less room for the next partition.
    const maxBytes = wanted.length === 1 ? limit() : 8 * MiB;
    const request = {
      maxWaitMs: 0,
      minBytes: dice.pick([0, 1, MiB]),
      maxBytes,
      isolationLevel: dice.below(2),
      topics,
    };
    // Kafka names a topic a second time for those of its partitions that do not exist.
    const view = (response: ResponseOf<'fetch'>) => ({
      ...response,
      topics: response.topics.flatMap(({ name, partitions }) =>
        partitions.map((each) => ({ name, ...each })),
      ),
    });
    const version = talk.versionOf('fetch', hasZstd ? FIRST_FETCH_VERSION_WITH_ZSTD : 0);
    return talk.ask('fetch', request, { version, view });
  }

  function listOffsets(): Promise<unknown> {
    const time = (): number => FIRST_TIMESTAMP + dice.whole(-10, TIMESTAMP_SPAN_MS + 10);
    const topics = byTopic(some(), (partition) => {
      if (whole.has(partition) && dice.chance(0.2)) return { timestamp: GREATEST };
      if (dice.chance(0.05)) return { timestamp: LATEST, currentLeaderEpoch: FUTURE_EPOCH };
      return { timestamp: dice.pick([LATEST, EARLIEST, 0, time(), time(), time()]) };
    });
    return talk.ask('listOffsets', { isolationLevel: dice.below(2), topics });
  }

  function deleteRecords(): Promise<unknown> {
    const cut = mostly(dice, dice.pick(real), ...absent);
    whole.delete(cut);
    const topics = byTopic([cut], () => ({ offset: offsetIn(cut) }));
    return talk.ask('deleteRecords', { topics, timeoutMs: TIMEOUT_MS });
  }

  /** Each server has its own epochs, so this asks it for the current one first. */
  async function endOfEpoch(): Promise<unknown> {
    const partition = dice.pick(real);
    const {
      topics: [topic],
    } = await talk.client.call('metadata', 12, { topics: [{ name: partition.name }] });
    const current = topic?.partitions.find(({ index }) => index === partition.index)?.leaderEpoch ?? -1;
    const topics = byTopic([partition], () => ({
      leaderEpoch: mostly(dice, current, -1, FUTURE_EPOCH),
      currentLeaderEpoch: mostly(dice, current, -1, FUTURE_EPOCH),
    }));
    return talk.ask('offsetForLeaderEpoch', { topics });
  }

  await takeSteps(dice, STEPS, [
    [1, endOfEpoch],
    [5, produceSound],
    [2, produceDamaged],
    [1, produceWithBadAcks],
    [7, produceInSequence],
    [3, retry],
    [7, fetch],
    [5, listOffsets],
    [1, deleteRecords],
  ]);
  await talk.deleteTopics(names);
}

async function newProducer(talk: Conversation): Promise<IdempotentProducer> {
  const given = await talk.ask('initProducerId', { transactionalId: null, transactionTimeoutMs: TIMEOUT_MS });
  return { id: given.producerId, epoch: given.producerEpoch, nextSequence: new Map(), sent: [] };
}

/** Notes where each partition now ends. */
async function produce(
  talk: Conversation,
  batches: ReadonlyMap<Partition, Buffer>,
  version: number,
  acks = -1,
): Promise<void> {
  const partitions = [...batches.keys()];
  const topics = byTopic(partitions, (partition) => ({ records: batches.get(partition) ?? null }));
  await talk.ask('produce', { transactionalId: null, acks, timeoutMs: TIMEOUT_MS, topics }, { version });
  const ends = await talk.ask('listOffsets', { topics: byTopic(partitions, () => ({ timestamp: LATEST })) });
  for (const partition of partitions) {
    const topic = ends.topics.find(({ name }) => name === partition.name);
    partition.endOffset = Math.max(
      0,
      topic?.partitions.find(({ index }) => index === partition.index)?.offset ?? 0,
    );
  }
}

function byTopic<Fields>(partitions: readonly Partition[], fieldsOf: (partition: Partition) => Fields) {
  return [...new Set(partitions.map(({ name }) => name))].map((name) => ({
    name,
    partitions: partitions
      .filter((partition) => partition.name === name)
      .map((partition) => ({ index: partition.index, ...fieldsOf(partition) })),
  }));
}
