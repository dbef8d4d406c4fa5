import type { Logger } from '../logger.ts';
import type { Runtime } from '../runtime.ts';
import { BufferPool } from './buffer-pool.ts';
import { realClock } from './clock.ts';
import { realDisk } from './disk.ts';
import { realNetwork } from './network.ts';
import { realRandom } from './random.ts';

export function createRuntime({ logger }: { readonly logger: Logger }): Runtime {
  return {
    clock: realClock,
    random: realRandom,
    disk: realDisk,
    network: realNetwork,
    buffers: new BufferPool(),
    logger,
    halt(cause: Error): void {
      try {
        logger.error({ err: cause }, 'halting');
      } finally {
        // The fault may be a full disk that the log is on too.
        process.exit(1);
      }
    },
  };
}
