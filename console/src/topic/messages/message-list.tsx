import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Message } from '../../api/views.ts';
import { Badge } from '../../parts/notice.tsx';
import { Text } from '../../parts/text.tsx';
import { moment, NONE, whole } from '../../words.ts';
import { contentOf, keyOf } from './content.ts';
import { MessageDetails } from './message-details.tsx';

const PREVIEW_LENGTH = 200;

export function MessageList({ messages }: { readonly messages: readonly Message[] }): VNode {
  return (
    <div>
      <div class="message-line message-head" aria-hidden="true">
        <span>Offset</span>
        <span>Published</span>
        <span>Key</span>
        <span>Value</span>
      </div>
      <ol class="messages" aria-label="Messages">
        {messages.map((message) => (
          <Row key={`${message.partition} ${message.offset}`} message={message} />
        ))}
      </ol>
    </div>
  );
}

/** Its details are drawn only while it is open, since a value can be large. */
function Row({ message }: { readonly message: Message }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { partition, offset, publishTime } = message;
  const { kind, text } = contentOf(message);
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary class="message-line">
          <span>
            {partition !== undefined && <span class="quiet">{partition} : </span>}
            {whole(offset)}
          </span>
          <span class="quiet">{moment(publishTime)}</span>
          <Text class="mono" of={keyOf(message)?.slice(0, PREVIEW_LENGTH) ?? NONE} />
          <span>
            {kind && <Badge>{kind}</Badge>} <Text class="mono" of={text.slice(0, PREVIEW_LENGTH)} />
          </span>
        </summary>
        {isOpen && <MessageDetails message={message} />}
      </details>
    </li>
  );
}
