import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isPersistent } from '../../api/names.ts';
import { Empty } from '../../parts/notice.tsx';
import { Panel } from '../../parts/panel.tsx';
import { chosenPartition, type TabProps } from '../partition-picker.tsx';
import { Browser } from './browser.tsx';
import { LiveTail } from './live-tail.tsx';

export function MessagesTab({ topic, params }: TabProps): VNode {
  const [isLive, setLive] = useState(false);
  if (!isPersistent(topic.name)) {
    return (
      <Panel title="Messages">
        <Empty>A non-persistent topic stores nothing, so only a connected consumer sees its messages.</Empty>
      </Panel>
    );
  }
  const toggle = (
    <button type="button" aria-pressed={isLive} onClick={() => setLive(!isLive)}>
      Live tail
    </button>
  );
  return (
    <Panel title="Messages" note="Reading here moves no cursor." actions={toggle}>
      {isLive ? (
        <LiveTail topic={topic} />
      ) : (
        <Browser key={chosenPartition({ topic, params })} topic={topic} params={params} />
      )}
    </Panel>
  );
}
