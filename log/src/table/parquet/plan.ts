import type { SchemaDefinition } from '@varve/protocol/schema/terms';
import type { Column } from '@varve/protocol/table/terms';

/** One version of a topic's schema. */
export interface TopicSchema {
  /** As Pulsar's messages name it. */
  readonly version: number;
  /** As the values of Confluent's serializers name it, if it has been given one. */
  readonly registryId?: number | undefined;
  readonly definition: SchemaDefinition;
}

/** All that the writing of one file goes by. */
export interface FilePlan {
  readonly partition: number;
  readonly columns: readonly Column[];
  /** Oldest first. */
  readonly schemas: readonly TopicSchema[];
  /** No offset below this gets a row. */
  readonly truncatedOffset: number;
  /** A stretch ends once its entries have this much, uncompressed. */
  readonly groupBytes: number;
}
