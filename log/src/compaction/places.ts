import type { Segment } from '../segments/segment.ts';
import type { CompactionScene } from './scene.ts';

/** The copies that a compacted segment should have, by the rules that hold for raw ones. */
export function placesOf(
  scene: CompactionScene,
  { endOffset, lastAppendTime }: Pick<Segment, 'endOffset' | 'lastAppendTime'>,
): { ledger: boolean; object: boolean } {
  const { tiered, diskless, localRetentionMs } = scene.settings();
  if (diskless) return { object: true, ledger: false };
  const object = tiered || endOffset <= (scene.log.index.head.tier?.requestedOffset ?? 0);
  return { object, ledger: !object || lastAppendTime + localRetentionMs > scene.context.runtime.clock.now() };
}
