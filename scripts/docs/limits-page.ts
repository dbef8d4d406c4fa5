import { MAX_ENSEMBLE } from '../../bookie/src/ledger/quorums.ts';
import { MAX_TOKEN_BYTES } from '../../broker/src/access/tokens.ts';
import { MAX_ROLES } from '../../broker/src/admin/grants.ts';
import { MAX_BUNDLES } from '../../broker/src/admin/namespaces.ts';
import { MAX_PATTERN_LENGTH } from '../../broker/src/catalog/name-pattern.ts';
import { MAX_CLIENT_NAME_BYTES, MAX_TOPIC_NAME_BYTES } from '../../broker/src/catalog/names.ts';
import { MAX_PARTITIONS } from '../../broker/src/catalog/topic-settings.ts';
import { MAX_CONNECTIONS } from '../../broker/src/client-listener.ts';
import { MAX_CONNECTORS } from '../../broker/src/connectors/connector-records.ts';
import {
  MAX_GROUPS_PER_BUNDLE,
  MAX_MEMBERS,
  MAX_OFFSETS,
  MAX_SESSION_TIMEOUT_MS,
} from '../../broker/src/groups/limits.ts';
import { MAX_WAIT_MS } from '../../broker/src/kafka/fetching/long-poll.ts';
import { MAX_PARTITIONS_IN_REQUEST } from '../../broker/src/kafka/request-parts.ts';
import { MAX_REQUEST_BYTES } from '../../broker/src/kafka/wire.ts';
import { MAX_OPENED_BATCH_BYTES } from '../../broker/src/messages/batches.ts';
import { MAX_HANDLES_PER_CONNECTION } from '../../broker/src/pulsar/handles.ts';
import { MAX_SCHEMA_VERSIONS } from '../../broker/src/schemas/schema-registry.ts';
import { MAX_DELAYED_ENTRIES } from '../../broker/src/subscriptions/intake.ts';
import { MAX_SUBSCRIPTIONS } from '../../broker/src/subscriptions/subscription-table.ts';
import { MAX_ENTRY_PAYLOAD_BYTES } from '../../log/src/entry.ts';
import { MAX_REMEMBERED_PRODUCERS } from '../../log/src/producers/stored-sequences.ts';
import { MAX_CONVERTED_BATCH_BYTES } from '../../log/src/table/parquet/opened-entry.ts';
import { MAX_BATCH_MESSAGES } from '../../protocol/src/pulsar/limits.ts';
import { MAX_SCHEMA_BYTES } from '../../protocol/src/schema/limits.ts';
import { MAX_VALUE_CELLS } from '../../protocol/src/table/allowance.ts';
import { MAX_COLUMNS } from '../../protocol/src/table/columns.ts';
import { amountOf, type Kind } from './amounts.ts';

const LIMITS: Record<string, readonly [what: string, most: number, kind: Kind][]> = {
  'Names and counts': [
    ["A topic's name", MAX_TOPIC_NAME_BYTES, 'size'],
    ['The name of a subscription, a producer or a consumer', MAX_CLIENT_NAME_BYTES, 'size'],
    ["A topic's partitions", MAX_PARTITIONS, 'number'],
    ["A namespace's bundles", MAX_BUNDLES, 'number'],
    ["A partition's subscriptions", MAX_SUBSCRIPTIONS, 'number'],
    ["A partition's producers that deduplication remembers", MAX_REMEMBERED_PRODUCERS, 'number'],
    ["A subscription's delayed entries", MAX_DELAYED_ENTRIES, 'number'],
    ["A cluster's connectors", MAX_CONNECTORS, 'number'],
    ["A ledger's bookies", MAX_ENSEMBLE, 'number'],
  ],
  'Messages and connections': [
    ['A stored batch. `max-message-bytes` sets a lower limit', MAX_ENTRY_PAYLOAD_BYTES, 'size'],
    ['The messages of a Pulsar batch', MAX_BATCH_MESSAGES, 'number'],
    ['A batch that the broker opens, uncompressed', MAX_OPENED_BATCH_BYTES, 'size'],
    ["A broker's connections in each protocol", MAX_CONNECTIONS, 'number'],
    ["A Pulsar connection's producers, and its consumers, each", MAX_HANDLES_PER_CONNECTION, 'number'],
    ['The length of a pattern of topics', MAX_PATTERN_LENGTH, 'number'],
    ['A token', MAX_TOKEN_BYTES, 'size'],
    ['The roles that a namespace or a topic has grants for', MAX_ROLES, 'number'],
  ],
  Kafka: [
    ['A request', MAX_REQUEST_BYTES, 'size'],
    ['The partitions of a request', MAX_PARTITIONS_IN_REQUEST, 'number'],
    ["A fetch's wait", MAX_WAIT_MS, 'time'],
    ["A group's members", MAX_MEMBERS, 'number'],
    ["A group's offsets", MAX_OFFSETS, 'number'],
    ["A member's session", MAX_SESSION_TIMEOUT_MS, 'time'],
    ["A bundle's groups", MAX_GROUPS_PER_BUNDLE, 'number'],
  ],
  'Schemas and tables': [
    ['A schema', MAX_SCHEMA_BYTES, 'size'],
    ["A topic's schema versions", MAX_SCHEMA_VERSIONS, 'number'],
    ["A table's columns, nested ones included", MAX_COLUMNS, 'number'],
    ["The cells of one record's lists and maps", MAX_VALUE_CELLS, 'number'],
    ['A batch that gets typed columns, uncompressed', MAX_CONVERTED_BATCH_BYTES, 'size'],
  ],
};

const OPENING = `# Limits

These cannot be [set](settings.md). Each feature's page says what happens past its own, and has the rarer ones.
`;

export function limitsPage(): string {
  const sections = Object.entries(LIMITS).map(([heading, limits]) => {
    const rows = limits.map(([what, most, kind]) => `| ${what} | ${amountOf(most, kind)} |\n`);
    return `## ${heading}\n\n| What | At most |\n|---|---|\n${rows.join('')}`;
  });
  return [OPENING, ...sections].join('\n');
}
