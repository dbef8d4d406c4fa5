import { sleep } from '@varve/runtime';
import { demandFlawless } from '../../demands.ts';
import { dataOf, readRecords } from '../../stored-records.ts';
import type { Deployment } from '../deployment.ts';
import { BUNDLE_PATH } from '../observer.ts';

/** Longer than any round of suspicion or of shedding that could be under way. */
const QUIET_MS = 10_000;
const NO_REVISION = -1;

/** Each used bundle comes to have one live owner, which its record names, and then nothing moves. */
export function demandSettledOwnership(deployment: Deployment): Promise<void> {
  const { world, observer } = deployment;
  return demandFlawless(world, 'ownership', async () => {
    const { claims } = observer;
    const flaw = await findOwnershipFlaw(deployment);
    if (flaw) return flaw;
    await sleep(world.simulation.clock, QUIET_MS);
    return observer.claims === claims ? findOwnershipFlaw(deployment) : 'bundles are still being claimed';
  });
}

async function findOwnershipFlaw({ console, brokers, allBrokers }: Deployment): Promise<string | undefined> {
  const bundles = await readRecords(console.records, '/tenants/public/default/bundles');
  const listed = await console.records.children('/brokers');
  const running = allBrokers.map(({ brokerId }) => brokerId).sort();
  if (listed.join() !== running.join()) return `brokers ${listed} are listed, and ${running} are running`;

  const heartbeats = await Promise.all(
    brokers.map(({ role }) => role?.control.handlers.Heartbeat({ knownRevision: NO_REVISION })),
  );
  for (const [path, record] of bundles) {
    if (!BUNDLE_PATH.test(path)) continue;
    const { owner } = dataOf<{ owner: string }>(record);
    const holders = heartbeats.filter((heartbeat) => heartbeat?.bundles.some((held) => held.path === path));
    const holderIds = holders.map((heartbeat) => heartbeat?.brokerId);
    if (holderIds.join() !== owner) return `${path} names ${owner}, and is held by [${holderIds}]`;
  }
  return undefined;
}
