import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import type { DefinitionOf } from '../definition.ts';
import type { Departure, Rejection, SinkLink } from '../far-side.ts';
import { Endpoint } from './endpoint.ts';
import { connectToRedis } from './redis-connection.ts';

const MARK_PREFIX = 'varve-connector:';

const CLAIM = `
redis.call('HSET', KEYS[1], 'writer', ARGV[1])
return redis.call('HGET', KEYS[1], 'offset')`;

/** The keys are the mark, those to set and those to delete. The arguments are the writer, the offset and the values. */
const APPLY = `
local mark = redis.call('HMGET', KEYS[1], 'writer', 'offset')
if mark[1] ~= ARGV[1] then return 0 end
for at = 2, #KEYS do
  if ARGV[at + 1] then redis.call('SET', KEYS[at], ARGV[at + 1]) else redis.call('DEL', KEYS[at]) end
end
if mark[2] ~= ARGV[2] then redis.call('HSET', KEYS[1], 'offset', ARGV[2]) end
return 1`;

/**
 * Keeps each key's latest value in Redis. One script writes the keys and a *mark* of how far they go, so whatever Redis
 * loses, its mark says where to go on from. The mark also names its one writer, which fences a deposed task.
 */
export class RedisKeySink implements SinkLink {
  private constructor(
    private readonly endpoint: Endpoint,
    private readonly redis: Redis,
    private readonly prefix: Buffer,
    private readonly mark: { readonly key: string; readonly writer: string },
    readonly appliedOffset: number,
  ) {}

  static open(
    { url, ca, prefix }: DefinitionOf<'redis-key-sink'>,
    lane: string,
    signal: AbortSignal,
  ): Promise<SinkLink> {
    const endpoint = new Endpoint('Redis', url);
    return endpoint.naming(async () => {
      const redis = await connectToRedis(endpoint, ca, signal);
      const mark = { key: `${MARK_PREFIX}${lane}`, writer: randomUUID() };
      const offset = await redis.eval(CLAIM, 1, mark.key, mark.writer);
      return new RedisKeySink(endpoint, redis, Buffer.from(prefix), mark, Number(offset ?? 0));
    });
  }

  write(departures: readonly Departure[], endOffset: number): Promise<Rejection[]> {
    return this.endpoint.naming(async () => {
      const rejections: Rejection[] = [];
      const latest = new Map<string, { key: Buffer; value: Buffer | null }>();
      for (const departure of departures) {
        const key = departure.key && Buffer.concat([this.prefix, departure.key]);
        const text = key?.toString('latin1') ?? '';
        if (!key) rejections.push({ departure, reason: 'it has no key' });
        else if (text.startsWith(MARK_PREFIX))
          rejections.push({ departure, reason: `its key begins with ${MARK_PREFIX}` });
        else latest.set(text, { key, value: departure.isTombstone ? null : departure.value });
      }
      const sets = [...latest.values()].filter(({ value }) => value !== null);
      const deletions = [...latest.values()].filter(({ value }) => value === null);
      const keys = [this.mark.key, ...[...sets, ...deletions].map(({ key }) => key)];
      const values = sets.map(({ value }) => value as Buffer);
      const isApplied = await this.redis.call('EVAL', [
        APPLY,
        keys.length,
        ...keys,
        this.mark.writer,
        endOffset,
        ...values,
      ]);
      if (!isApplied)
        throw new Error(
          "the connector's mark has been deleted or taken, so it begins again from what is there",
        );
      return rejections;
    });
  }
}
