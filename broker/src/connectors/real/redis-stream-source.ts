import { isUtf8 } from 'node:buffer';
import { MiB } from '@varve/runtime';
import type { Redis } from 'ioredis';
import type { DefinitionOf } from '../definition.ts';
import type { Arrival, SourceLink } from '../far-side.ts';
import { Endpoint } from './endpoint.ts';
import { connectToRedis } from './redis-connection.ts';

type Definition = DefinitionOf<'redis-stream-source'>;
type Entry = [id: Buffer, namesAndValues: Buffer[]];
type Field = [name: Buffer, value: Buffer];

const READ_BYTES = 4 * MiB;
const MOST_ENTRIES = 4000;
const READ_WAIT_MS = 1000;
const BEGINNING = '0-0';
// An id is milliseconds and a counter. These many bits of each make a sequence number.
const MILLIS_BITS = 43n;
const COUNTER_BITS = 20n;

/** Reads a stream by its ids, and changes nothing in Redis. */
export class RedisStreamSource implements SourceLink {
  /** Redis bounds a read only by count, so that goes by the sizes so far, and at most doubles. */
  private count = 1;

  private constructor(
    private readonly endpoint: Endpoint,
    private readonly redis: Redis,
    private readonly definition: Definition,
    public bookmark: string,
  ) {}

  static open(
    definition: Definition,
    bookmark: string | undefined,
    signal: AbortSignal,
  ): Promise<SourceLink> {
    const endpoint = new Endpoint('Redis', definition.url);
    return endpoint.naming(async () => {
      const redis = await connectToRedis(endpoint, definition.ca, signal);
      // This also fails if the key is no stream.
      const [[lastId = BEGINNING] = []] = await redis.xrevrange(definition.stream, '+', '-', 'COUNT', 1);
      const first = definition.start === 'latest' ? lastId : BEGINNING;
      return new RedisStreamSource(endpoint, redis, definition, bookmark ?? first);
    });
  }

  read(): Promise<Arrival[]> {
    return this.endpoint.naming(async () => {
      const { redis, count, definition, bookmark } = this;
      const streams = await redis.xreadBuffer(
        'COUNT',
        count,
        'BLOCK',
        READ_WAIT_MS,
        'STREAMS',
        definition.stream,
        bookmark,
      );
      const entries: Entry[] = streams?.[0]?.[1] ?? [];
      const last = entries.at(-1);
      if (!last) return [];
      let bytes = 1;
      for (const [, parts] of entries) for (const { length } of parts) bytes += length;
      const fitting = Math.floor((READ_BYTES * entries.length) / bytes);
      this.count = Math.max(1, Math.min(fitting, 2 * entries.length, MOST_ENTRIES));
      this.bookmark = last[0].toString();
      return entries.map((entry) => arrivalOf(entry, definition));
    });
  }
}

function arrivalOf([id, parts]: Entry, definition: Definition): Arrival {
  const fields: Field[] = [];
  for (let at = 0; at < parts.length; at += 2) fields.push([parts[at] as Buffer, parts[at + 1] as Buffer]);
  const [millis = 0n, counter = 0n] = id.toString().split('-').map(BigInt);
  const isUsual = millis >> MILLIS_BITS === 0n && counter >> COUNTER_BITS === 0n;
  const { key, value, properties, problem } = contentOf(fields, definition);
  return {
    key,
    value,
    properties,
    problem,
    eventTime: isUsual && millis > 0n ? Number(millis) : undefined,
    sequence: isUsual ? (millis << COUNTER_BITS) | counter : undefined,
    origin: `${definition.stream} ${id}`,
  };
}

function contentOf(
  fields: readonly Field[],
  { keyField, valueField }: Definition,
): Pick<Arrival, 'key' | 'value' | 'properties' | 'problem'> {
  const named = (wanted: string | undefined): Field | undefined =>
    wanted === undefined ? undefined : fields.find(([name]) => name.toString() === wanted);
  const keyed = named(keyField);
  const valued = named(valueField);
  const key = keyed?.[1] ?? null;
  const texts =
    valueField === undefined ? fields : fields.filter((field) => field !== keyed && field !== valued);
  const unfit = (problem: string): ReturnType<typeof contentOf> => ({
    key,
    value: jsonOf(fields, 'base64'),
    properties: [],
    problem,
  });
  if (valueField !== undefined && !valued) return unfit(`it has no field ${valueField}`);
  if (!texts.every(([name, value]) => isUtf8(name) && isUtf8(value))) return unfit('a field is not UTF-8');
  if (!valued) return { key, value: jsonOf(fields, 'utf8'), properties: [] };
  return {
    key,
    value: valued[1],
    properties: texts.map(([name, value]) => ({ key: name.toString(), value: value.toString() })),
  };
}

/** An object would reorder some names, and lose those that are repeated. */
function jsonOf(fields: readonly Field[], encoding: 'utf8' | 'base64'): Buffer {
  const members = fields.map(
    ([name, value]) => `${JSON.stringify(name.toString())}:${JSON.stringify(value.toString(encoding))}`,
  );
  return Buffer.from(`{${members.join(',')}}`);
}
