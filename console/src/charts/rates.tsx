import type { Flow } from '@varve/client/views';
import type { VNode } from 'preact';
import type { Figure } from '../parts/figures.tsx';
import { Panel } from '../parts/panel.tsx';
import { sumOf } from '../sum.ts';
import { brief, messageRate, sizeRate } from '../words.ts';
import { LiveChart, type Reading } from './live-chart.tsx';

/** A broker's, or a partition's. */
interface Traffic {
  readonly published: Flow;
  readonly delivered: Flow;
}

const DIRECTIONS = [
  { key: 'published', name: 'Published' },
  { key: 'delivered', name: 'Delivered' },
] as const;

export function rateFigures(parts: readonly Traffic[]): Figure[] {
  return DIRECTIONS.map(({ key, name }) => ({
    label: name,
    value: messageRate(sumOf(parts, (part) => part[key].messagesPerSecond)),
    note: sizeRate(sumOf(parts, (part) => part[key].bytesPerSecond)),
  }));
}

interface RatesProps {
  readonly subject: string;
  readonly time: number;
  readonly parts: readonly Traffic[];
}

export function Rates({ subject, time, parts }: RatesProps): VNode {
  const readingsOf = (measure: keyof Flow): Reading[] =>
    DIRECTIONS.map(({ key, name }) => ({
      id: `${measure} ${key} ${subject}`,
      name,
      value: sumOf(parts, (part) => part[key][measure]),
    }));
  return (
    <div class="pair">
      <Panel title="Messages per second">
        <LiveChart
          label="Messages per second"
          time={time}
          readings={readingsOf('messagesPerSecond')}
          format={brief}
        />
      </Panel>
      <Panel title="Bytes per second">
        <LiveChart
          label="Bytes per second"
          time={time}
          readings={readingsOf('bytesPerSecond')}
          format={sizeRate}
        />
      </Panel>
    </div>
  );
}
