import { scaleLinear } from 'd3-scale';
import type { VNode } from 'preact';
import type { Layout, Segment } from '../../api/views.ts';
import { Text, visible } from '../../parts/text.tsx';
import { sumOf } from '../../sum.ts';
import { counted, size, whole } from '../../words.ts';
import type { Cursor } from './cursors.ts';
import { lanesOf, PLACES } from './lanes.ts';

/** The rest share one row. */
const CURSORS_WITH_ROWS = 12;
/** Cursors closer than this share of the width are drawn as one line, which bounds the number of lines. */
const FINEST_PERCENT = 0.25;

/** Offsets run from left to right. Each place has a lane, and each cursor is a line through them all. */
export function SegmentMap({
  layout,
  cursors,
}: {
  readonly layout: Layout;
  readonly cursors: readonly Cursor[];
}): VNode {
  const first = Math.min(layout.startOffset, ...layout.segments.map(({ firstOffset }) => firstOffset));
  const x = scaleLinear([first, Math.max(layout.endOffset, first + 1)], [0, 100]).clamp(true);
  const spanOf = (from: number, to: number): { left: string; width: string } => ({
    left: `${x(from)}%`,
    width: `${x(to) - x(from)}%`,
  });
  const linesAt = (some: readonly Cursor[]): number[] => [
    ...new Set(some.map(({ offset }) => Math.round(x(offset) / FINEST_PERCENT) * FINEST_PERCENT)),
  ];
  const crowd = cursors.slice(CURSORS_WITH_ROWS);

  return (
    <div class="map">
      <div class="map-overlay">
        {layout.startOffset > first && (
          <span class="truncated" style={spanOf(first, layout.startOffset)} title="Before the log's start" />
        )}
        {linesAt(cursors).map((percent) => (
          <span key={percent} class="cursor-line" style={{ left: `${percent}%` }} />
        ))}
      </div>
      {lanesOf(layout.segments).map(({ title, place, segments }) => (
        <div key={title} class="map-row">
          <Text of={title} />
          <div
            class={`lane ${PLACES[place].hue}`}
            role="img"
            aria-label={`${visible(title)}: ${summaryOf(segments)}`}
          >
            {segments.map((segment) => (
              <span
                key={segment.firstOffset}
                class={segment.state}
                style={spanOf(segment.firstOffset, segment.endOffset)}
                title={summaryOf([segment])}
              />
            ))}
          </div>
          <span class="quiet">{size(sumOf(segments, ({ bytes }) => bytes))}</span>
        </div>
      ))}
      {cursors.slice(0, CURSORS_WITH_ROWS).map(({ name, kind, offset, lag, href }) => (
        <div key={href} class="map-row">
          <a href={href}>
            <Text of={name} />
          </a>
          <div class="trace" role="img" aria-label={`${visible(name)}: a ${kind} at offset ${whole(offset)}`}>
            <span class="backlog" style={spanOf(offset, layout.endOffset)} />
            <span class={`pin ${kind}`} style={{ left: `${x(offset)}%` }} title={`Offset ${whole(offset)}`} />
          </div>
          <span class="quiet">{lag > 0 ? `${whole(lag)} behind` : 'caught up'}</span>
        </div>
      ))}
      {crowd.length > 0 && (
        <div class="map-row">
          <span>{whole(crowd.length)} more</span>
          <div class="trace">
            {linesAt(crowd).map((percent) => (
              <span key={percent} class="pin" style={{ left: `${percent}%` }} />
            ))}
          </div>
        </div>
      )}
      <div class="map-row">
        <span class="quiet">Offset</span>
        <div class="ruler">
          {x
            .ticks(5)
            .filter(Number.isInteger)
            .map((tick) => (
              <span key={tick} style={{ left: `${x(tick)}%` }}>
                {whole(tick)}
              </span>
            ))}
        </div>
      </div>
    </div>
  );
}

function summaryOf(segments: readonly Segment[]): string {
  const count = counted(
    sumOf(segments, ({ segmentCount }) => segmentCount),
    'segment',
  );
  const lastOffset = (segments.at(-1)?.endOffset ?? 1) - 1;
  const bytes = size(sumOf(segments, (segment) => segment.bytes));
  return `${count}, offsets ${whole(segments[0]?.firstOffset)} to ${whole(lastOffset)}, ${bytes}`;
}
