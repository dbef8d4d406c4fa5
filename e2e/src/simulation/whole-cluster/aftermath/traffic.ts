import { demandFlawless } from '../../demands.ts';
import type { World } from '../../world.ts';
import type { Applications } from '../clients/applications.ts';

/** Every producer gets a receipt for a new send, and for all that it had pending. */
export async function demandReceipts(world: World, applications: Applications): Promise<void> {
  const demands = applications.producers.map((producer) => {
    const { receipts } = producer;
    let hasPublished = false;
    return demandFlawless(world, 'progress', () => {
      if (!producer.isIdle) return `${producer.name} waits for a receipt`;
      if (hasPublished && producer.receipts > receipts) return undefined;
      hasPublished = true;
      applications.publish(producer);
      return `${producer.name} is turned away`;
    });
  });
  await Promise.all(demands);
}

/** Every consumer, reader and group gets to the end, which shows that nothing with a receipt is lost. */
export function demandDrained(world: World, applications: Applications): Promise<void> {
  const { consumers, readers, groups, topics } = applications;
  return demandFlawless(world, 'progress or loss', async () => {
    const backlogs = await Promise.all([
      ...[...consumers, ...readers].map((each) => each.findBacklog()),
      ...groups.map(({ group, auditor }) => group.findBacklog(auditor)),
    ]);
    return [...backlogs, ...topics.map(({ checker }) => checker.findUnseen())].find(Boolean);
  });
}
