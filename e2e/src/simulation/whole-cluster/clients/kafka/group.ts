import { AssignmentChecker } from '../../../checker/assignment-checker.ts';
import { NO_OFFSET, OffsetChecker } from '../../../checker/offset-checker.ts';
import type { World } from '../../../world.ts';
import type { Topic } from '../topic.ts';
import type { KafkaClient } from './kafka-client.ts';

/** What the members of one group have in common. It reads every topic, and each is one partition. */
export class Group {
  readonly assignments: AssignmentChecker;
  private readonly offsets = new Map<Topic, OffsetChecker>();

  constructor(
    world: World,
    readonly id: string,
    readonly topics: readonly Topic[],
  ) {
    this.assignments = new AssignmentChecker((rule, story) => world.report(rule, `in ${id}, ${story}`));
  }

  get topicNames(): string[] {
    return this.topics.map(({ shortName }) => shortName);
  }

  offsetsOf(topic: Topic): OffsetChecker {
    const checker =
      this.offsets.get(topic) ??
      new OffsetChecker((rule, story) => topic.report(rule, `for ${this.id}, ${story}`));
    this.offsets.set(topic, checker);
    return checker;
  }

  /** Where it is to go on reading. Nothing if the coordinator cannot say. */
  async fetchOffset(client: KafkaClient, topic: Topic): Promise<number | undefined> {
    const shown = this.offsetsOf(topic).fetching();
    const groups = [{ groupId: this.id, topics: [{ name: topic.shortName, partitions: [0] }] }];
    const answer = (await client.askCoordinator(this.id, 'offsetFetch', { groups }))?.groups[0];
    if (client.judge(answer) !== 'none') return undefined;
    const offset = answer?.topics[0]?.partitions[0]?.offset ?? NO_OFFSET;
    shown(offset);
    return Math.max(offset, 0);
  }

  /** What it has yet to read and commit. */
  async findBacklog(client: KafkaClient): Promise<string | undefined> {
    for (const topic of this.topics) {
      const offset = await this.fetchOffset(client, topic);
      const { endOffset } = topic.checker;
      if (offset !== endOffset) return `${this.id} stays at ${offset} of ${endOffset} in ${topic.name}`;
    }
    return undefined;
  }
}
