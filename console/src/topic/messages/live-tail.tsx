import { useQuery } from '@tanstack/preact-query';
import type { TopicInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { isLasting, paceFor } from '../../api/use-api.ts';
import { Loaded } from '../../parts/loaded.tsx';
import { Badge, Empty } from '../../parts/notice.tsx';
import { counted } from '../../words.ts';
import { MessageList } from './message-list.tsx';
import { MAX_KEPT_MESSAGES, Tail } from './tail.ts';

export function LiveTail({ topic }: { readonly topic: TopicInfo }): VNode {
  const tail = useMemo(() => new Tail(topic.name), [topic.name]);
  const [isPaused, setPaused] = useState(false);
  const answer = useQuery({
    queryKey: ['tail', topic.name],
    queryFn: ({ signal }) => tail.step(signal),
    refetchInterval: ({ state }) => !isPaused && !isLasting(state.error) && paceFor(topic.partitions) / 2,
  });
  return (
    <Loaded answer={answer}>
      {({ messages, skippedCount }) => (
        <>
          <div class="pager">
            <span class="quiet">
              <Badge tone={isPaused ? 'warn' : 'good'}>{isPaused ? 'paused' : 'live'}</Badge> The newest{' '}
              {MAX_KEPT_MESSAGES} from all partitions, newest first.
              {skippedCount > 0 && ` ${counted(skippedCount, 'message')} passed over to keep up.`}
            </span>
            <button type="button" onClick={() => setPaused(!isPaused)}>
              {isPaused ? 'Resume' : 'Pause'}
            </button>
          </div>
          {messages.length > 0 ? (
            <MessageList messages={messages} />
          ) : (
            <Empty>Waiting for a new message…</Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
