import type { Runtime } from '@varve/runtime';
import type { Directories } from '../directories.ts';
import { identityFilePath } from '../identity/identity-file.ts';
import type { Tuning } from '../tuning.ts';
import { planSpace, type SpaceLimits } from './space-plan.ts';
import { Volume } from './volume.ts';

/** Even a lock needs space, so this comes first. It changes nothing but the ballast, and only on a full disk. */
export async function waitForRoomToStart(
  runtime: Runtime,
  directories: Directories,
  tuning: Tuning,
  limits: SpaceLimits,
): Promise<void> {
  for (const directory of [directories.data, directories.journal]) {
    // A directory that is new has nothing to wait for, and the lock explains one that is unusable.
    const space = await runtime.disk.space(identityFilePath(directory)).catch(() => undefined);
    if (!space) continue;
    const volume = new Volume(runtime, directory, planSpace(tuning, limits, space.totalBytes));
    await volume.ballast.weigh();
    await volume.waitForRoom(0);
  }
}
