import type { VNode } from 'preact';
import type { RepairView } from '../api/views.ts';
import { Badge, Empty } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { Text } from '../parts/text.tsx';
import { counted, moment, size } from '../words.ts';

export function Repair({ repair }: { readonly repair: RepairView | undefined }): VNode {
  if (!repair) {
    return (
      <Panel title="Repair">
        <Empty>A standalone server keeps one copy, and has no repair.</Empty>
      </Panel>
    );
  }
  return (
    <Panel title="Repair" actions={badgeOf(repair)}>
      <ul class="lines">
        {linesOf(repair).map((line) => (
          <li key={line}>
            <Text of={line} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function badgeOf({ idle, pause, ledgersWithLostEntries }: RepairView): VNode {
  if (ledgersWithLostEntries.length > 0) return <Badge tone="bad">entries lost</Badge>;
  if (pause) return <Badge tone="warn">paused</Badge>;
  return idle ? <Badge tone="good">idle</Badge> : <Badge tone="warn">working</Badge>;
}

function linesOf(repair: RepairView): string[] {
  const { pause, ledgersWithLostEntries: lost } = repair;
  const pauseEnd = pause?.until === undefined ? 'it is resumed' : moment(pause.until);
  return [
    repair.idle ? 'Repair has nothing to do.' : `${counted(repair.waitingLedgers, 'ledger')} waiting.`,
    ...(pause ? [`Paused from ${moment(pause.since)} until ${pauseEnd}.`] : []),
    ...repair.holdups.map(({ ledgers, reason }) => `${counted(ledgers, 'ledger')}: ${reason}.`),
    ...repair.unexamined.map((cause) => `Ledgers are yet to be examined: ${cause}.`),
    ...repair.awaited.map((name) => `${name} is down, and within its grace period.`),
    ...(lost.length > 0 ? [`Entries are lost in ledgers ${lost.join(', ')}.`] : []),
    `The running bookies have copied ${size(repair.copiedBytes)} since they started.`,
  ];
}
