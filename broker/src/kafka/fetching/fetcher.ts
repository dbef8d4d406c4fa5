import { ERRORS, type OutgoingResponse, type RequestOf } from '@varve/protocol/kafka';
import type { Clock } from '@varve/runtime';
import type { TopicName } from '../../catalog/names.ts';
import type { Tap } from '../../topics/tap.ts';
import type { Call } from '../call.ts';
import type { Holdings } from '../holdings.ts';
import { Links } from '../links.ts';
import { Nodes } from '../nodes.ts';
import { checkPartCounts } from '../request-parts.ts';
import { LongPoll } from './long-poll.ts';
import { PartitionFetch } from './partition-fetch.ts';

type Request = RequestOf<'fetch'>;

/** Fetch, for one connection. It keeps no fetch session, so every request names all its partitions. */
export class Fetcher {
  readonly links: Links<Tap>;
  private current: LongPoll | undefined;

  constructor(
    clock: Clock,
    private readonly holdings: Holdings,
  ) {
    this.links = new Links(clock, {
      right: 'consume',
      isOpen: (tap) => tap.isOpen,
      close: (tap) => tap.close(),
    });
  }

  async fetch(request: Request, call: Call): Promise<OutgoingResponse<'fetch'>> {
    if (request.sessionEpoch > 0) return { errorCode: ERRORS.fetchSessionIdNotFound, topics: [] };
    checkPartCounts(request.topics);
    const poll = new LongPoll(request, call, this.holdings);
    const topics = request.topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map((wanted) => new PartitionFetch(poll, wanted)),
    }));
    const all = topics.flatMap(({ partitions }) => partitions);
    if (all.length === 0) poll.hurry();
    this.current = poll;
    await this.begin(topics, request.rackId, call);
    await poll.gather(all);
    this.current = undefined;
    call.broker.crossZone.count('out', request.rackId || call.zone, poll.gatheredBytes);
    return {
      topics: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map((partition) => partition.answer()),
      })),
    };
  }

  /** A fetch that is waiting ends, since its taps have closed. */
  stop(): void {
    this.links.closeAll();
  }

  private async begin(
    topics: readonly { name: string; partitions: PartitionFetch[] }[],
    rack: string,
    call: Call,
  ): Promise<void> {
    const nodes = rack === '' ? undefined : new Nodes(call);
    const mayFollow = nodes?.here.rack === rack;
    const changed = (): void => this.current?.wake();
    const open = (name: TopicName): Promise<Tap> =>
      call.broker.tap(name, { visit: call.visit, right: 'consume', mayFollow, changed });
    const nearer = ({ partition: { info } }: Tap): number | undefined =>
      mayFollow ? undefined : nodes?.inZone(rack, info.topicId, info.name.partition ?? 0)?.nodeId;
    const beginnings = topics.flatMap(({ name, partitions }) =>
      partitions.map((partition) => {
        const { index } = partition.wanted;
        return partition.begin(
          this.links.get(name, index) ?? this.links.open(call, name, index, open),
          nearer,
        );
      }),
    );
    await Promise.all(beginnings);
  }
}
