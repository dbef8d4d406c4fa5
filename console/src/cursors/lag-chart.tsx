import type { VNode } from 'preact';
import { HISTORY_MS } from '../charts/history.ts';
import { LiveChart, type Reading } from '../charts/live-chart.tsx';
import { Panel } from '../parts/panel.tsx';
import { brief } from '../words.ts';

const MAX_LINES = 8;

export function subscriptionLag(topic: string, { name, lag }: { name: string; lag: number }): Reading {
  return { id: `subscription\n${topic}\n${name}`, name, value: lag };
}

/** @param scope the namespace, or the one topic that the lag is on */
export function groupLag(scope: string, { name, lag }: { name: string; lag: number }): Reading {
  return { id: `group\n${scope}\n${name}`, name: `${name} (group)`, value: lag };
}

export function LagChart({
  time,
  lags,
}: {
  readonly time: number;
  readonly lags: readonly Reading[];
}): VNode | null {
  if (lags.length === 0) return null;
  const greatest = new Set(lags.toSorted((a, b) => b.value - a.value).slice(0, MAX_LINES));
  const which = lags.length > MAX_LINES ? `The ${MAX_LINES} furthest behind, in messages` : 'In messages';
  return (
    <Panel title="Lag" note={`${which}, for up to ${HISTORY_MS / 60_000} minutes while this page is open.`}>
      {/* They keep their order, and so their colours, as they overtake each other. */}
      <LiveChart
        label="Lag over time"
        time={time}
        readings={lags.filter((lag) => greatest.has(lag))}
        format={brief}
      />
    </Panel>
  );
}
