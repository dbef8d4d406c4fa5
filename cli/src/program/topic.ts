import type { PartitionStats } from '@varve/client';
import type { Command } from 'commander';
import { amount, position, setOption } from '../config/tool-options.ts';
import { columns, type Row, table } from '../output/table.ts';
import { counted, size, UNKNOWN } from '../output/words.ts';
import { groupsBeside } from './group-tables.ts';
import { addLevelCommands, describeSettings, warnOfIdleSettings } from './level.ts';
import { subscriptionsTable } from './subscription-tables.ts';
import { addTool, group, required } from './tool.ts';

export function addTopicCommands(program: Command): void {
  const topic = group(
    program,
    'topic',
    'list, create, show, set, grow, truncate, terminate and delete topics',
  );

  addTool(topic, {
    usage: 'list [namespace]',
    description: 'list the topics of a namespace, by default public/default',
    examples: ['varve topic list shop/eu'],
    async run(admin, _, namespace = 'public/default') {
      const topics = await admin.topics.list(namespace);
      const rows = topics.map(({ name, partitions }) => [name, partitions || UNKNOWN]);
      return { json: topics, text: table(['TOPIC', 'PARTITIONS'], rows) };
    },
  });

  addTool(topic, {
    usage: 'create <topic>',
    description: 'create a topic, named TOPIC or TENANT/NAMESPACE/TOPIC',
    examples: [
      'varve topic create orders',
      'varve topic create shop/eu/orders --partitions 8 --set retention.ms=7d',
    ],
    options: { partitions: amount('how many; a topic with none can never grow', 0), set: setOption },
    async run({ topics }, { partitions, set }, name = '') {
      await topics.create(name, { partitions, settings: set });
      if (set['table.enable']) warnOfIdleSettings(await topics.settings(name));
      const info = await topics.get(name);
      const extent = partitions ? ` with ${counted(partitions, 'partition')}` : '';
      return { json: info, text: `Created ${info.name}${extent}` };
    },
  });

  addTool(topic, {
    usage: 'show <topic>',
    description: "describe a topic's partitions, subscriptions, groups and settings",
    examples: ['varve topic show orders', 'varve topic show orders-partition-3 --json'],
    async run(admin, _, name = '') {
      const [info, stats, subscriptions, { groups, sections: groupSections }, settings] = await Promise.all([
        admin.topics.get(name),
        admin.topics.stats(name),
        admin.subscriptions.list(name),
        groupsBeside(admin, name),
        admin.topics.settings(name),
      ]);
      const sections = [
        columns([['Topic', info.name]]),
        table(
          ['PARTITION', 'START', 'END', 'STORED', 'PRODUCERS', 'IN/S', 'OUT/S', 'STATE'],
          stats.map(partitionRow),
        ),
        subscriptions.length > 0 ? subscriptionsTable(subscriptions) : 'It has no subscriptions.',
        ...groupSections,
        describeSettings(settings),
      ];
      return { json: { ...info, stats, subscriptions, groups, settings }, text: sections.join('\n\n') };
    },
  });

  addLevelCommands(topic, {
    noun: 'topic',
    example: 'orders',
    forceHelp: 'do so even while clients are connected',
  });

  addTool(topic, {
    usage: 'grow <topic>',
    description: 'add partitions; keys move, so new messages can overtake older ones with the same key',
    examples: ['varve topic grow orders --partitions 16'],
    options: { partitions: amount('how many it is to have in all', 1) },
    async run({ topics }, { partitions }, name = '') {
      const grown = await topics.grow(name, required(partitions, 'partitions', '16'));
      const warning = grown.warning ? `\nWarning: ${grown.warning}` : '';
      return { json: grown, text: `${name} has ${counted(grown.partitions, 'partition')}${warning}` };
    },
  });

  addTool(topic, {
    usage: 'truncate <topic>',
    description: 'delete all that comes before a position, acknowledged or not',
    examples: [
      'varve topic truncate orders-partition-0 --before 1000',
      'varve topic truncate orders --before 7d',
    ],
    options: { before: position('the first message to keep') },
    async run({ topics }, { before }, name = '') {
      const truncated = await topics.truncate(name, required(before, 'before', '1000'));
      return { json: truncated, text: `${name} now starts at ${offsets(truncated.startOffsets)}` };
    },
  });

  addTool(topic, {
    usage: 'terminate <topic>',
    description: 'close a topic to producers for good; consumers can read to its end',
    examples: ['varve topic terminate orders'],
    async run({ topics }, _, name = '') {
      const ended = await topics.terminate(name);
      return { json: ended, text: `${name} is terminated, and ends before ${offsets(ended.endOffsets)}` };
    },
  });
}

function partitionRow(stats: PartitionStats): Row {
  const rates = [stats.published, stats.delivered].map(({ messagesPerSecond }) =>
    Math.round(messagesPerSecond),
  );
  return [
    stats.partition ?? UNKNOWN,
    stats.startOffset,
    stats.endOffset,
    size(stats.storedBytes),
    stats.producers.length,
    ...rates,
    stats.terminated ? 'terminated' : 'open',
  ];
}

function offsets(each: readonly number[]): string {
  return `${each.length === 1 ? 'offset' : 'offsets'} ${each.join(', ')}`;
}
