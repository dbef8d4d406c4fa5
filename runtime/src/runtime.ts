import type { Buffers } from './buffers.ts';
import type { Clock } from './clock.ts';
import type { Disk } from './disk.ts';
import type { Logger } from './logger.ts';
import type { Network } from './network.ts';
import type { Random } from './random.ts';

/** All that a process may know of the world. Code that keeps to it runs unchanged in the simulation. */
export interface Runtime {
  readonly clock: Clock;
  readonly random: Random;
  readonly disk: Disk;
  readonly network: Network;
  readonly buffers: Buffers;
  readonly logger: Logger;
  /**
   * Ends the process, for faults after which nothing it does can be trusted. In the simulation the call
   * returns, but nothing that the process does afterwards reaches the world.
   */
  halt(cause: Error): void;
}
