import { keepPreviousData, useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { topicPath } from '../../api/names.ts';
import { answers } from '../../api/use-api.ts';
import { Field } from '../../parts/field.tsx';
import { Loaded } from '../../parts/loaded.tsx';
import { Empty } from '../../parts/notice.tsx';
import { Step } from '../../parts/pager.tsx';
import { positionOf } from '../../parts/position.ts';
import { goTo } from '../../route.ts';
import { whole } from '../../words.ts';
import { chosenPartition, PartitionPicker, type TabProps } from '../partition-picker.tsx';
import { MessageList } from './message-list.tsx';
import { MESSAGES_IN_PAGE, readPage } from './reading.ts';

const MAX_POSITION_LENGTH = 40;

/** Pages through one partition. With no position in the address, it shows the newest messages. */
export function Browser({ topic, params }: TabProps): VNode {
  const path = topicPath(topic.name, chosenPartition({ topic, params }));
  const { from } = params;
  const answer = useQuery({
    queryKey: [path, from],
    queryFn: ({ signal }) => readPage(path, from && positionOf(from), signal),
    placeholderData: keepPreviousData,
  });
  const show = (next: string | number | undefined): void => {
    if (next?.toString() === from) void answers.invalidateQueries({ queryKey: [path] });
    else goTo('topic', { ...params, from: next?.toString() });
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    show(String(new FormData(event.currentTarget as HTMLFormElement).get('from')).trim() || undefined);
  };
  return (
    <>
      <form class="row" onSubmit={submit}>
        <PartitionPicker topic={topic} params={params} />
        <Field label="From an offset or a time">
          <input
            name="from"
            placeholder="2030-01-31 09:00"
            maxLength={MAX_POSITION_LENGTH}
            autocomplete="off"
          />
        </Field>
        <button type="submit">Go</button>
        <button type="button" onClick={() => show('earliest')}>
          Oldest
        </button>
        <button type="button" onClick={() => show(undefined)}>
          Newest
        </button>
      </form>
      <Loaded answer={answer}>
        {({ messages, nextOffset, startOffset, endOffset }) => {
          const first = messages[0]?.offset ?? nextOffset;
          const askedFrom = /^\d+$/.test(from ?? '') ? Number(from) : first;
          // Compaction leaves gaps, so a step back counts from where this page was asked for.
          const earlier = Math.max(startOffset, Math.min(first, askedFrom) - MESSAGES_IN_PAGE);
          return (
            <div class="stack" aria-busy={answer.isPlaceholderData}>
              {messages.length > 0 && <MessageList messages={messages} />}
              {messages.length === 0 && (
                <Empty>
                  {endOffset > startOffset
                    ? 'There is no message from here on.'
                    : 'No messages are stored here.'}
                </Empty>
              )}
              {endOffset > startOffset && (
                <div class="pager">
                  <span class="quiet">
                    Offsets {whole(startOffset)} to {whole(endOffset - 1)} are stored
                  </span>
                  <Step
                    label="Earlier"
                    isPossible={Math.min(first, askedFrom) > startOffset}
                    onStep={() => show(earlier)}
                  />
                  <Step label="Later" isPossible={nextOffset < endOffset} onStep={() => show(nextOffset)} />
                </div>
              )}
            </div>
          );
        }}
      </Loaded>
    </>
  );
}
