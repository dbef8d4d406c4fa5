import { restoreFromObjects } from '../../src/index.ts';
import { statsOf } from '../serving/cluster-rig.ts';

export const withStore = (rig, options) => ({ store: rig.storeFor(rig.console.runtime), ...options });

export const offloaded = (rig, topic) =>
  rig.until(async () => (await statsOf(rig.broker, topic)).storage.localBytes === 0, 'the offload');

export async function orphansOf({ broker: { admin } }) {
  const orphans = [...(await admin.storage.orphanedLedgers(0)).orphans];
  for (
    let page = await admin.storage.orphanedObjects();
    ;
    page = await admin.storage.orphanedObjects(page.next)
  ) {
    orphans.push(...page.orphans);
    if (page.next === undefined) return orphans;
  }
}

export async function restoreFromBucket(rig) {
  await rig.loseAllButTheBucket();
  const options = { without: [], waitMs: 0, by: 'tester', progress() {} };
  const report = await restoreFromObjects(rig.console, withStore(rig, options));
  await Promise.all(rig.bookies.map((host) => host.start().ready()));
  await rig.brokerHost.start().ready();
  return report;
}
