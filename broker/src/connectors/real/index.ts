import type { FarSides } from '../far-side.ts';
import { JetStreamSink } from './jetstream-sink.ts';
import { JetStreamSource } from './jetstream-source.ts';
import { RedisKeySink } from './redis-key-sink.ts';
import { RedisStreamSource } from './redis-stream-source.ts';

export const FAR_SIDES: FarSides = {
  openSource: (definition, bookmark, signal) =>
    definition.kind === 'jetstream-source'
      ? JetStreamSource.open(definition, bookmark, signal)
      : RedisStreamSource.open(definition, bookmark, signal),
  openSink: (definition, lane, signal) =>
    definition.kind === 'jetstream-sink'
      ? JetStreamSink.open(definition, lane, signal)
      : RedisKeySink.open(definition, lane, signal),
};
