import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MiB } from '../bytes.ts';

const COLLECT_EVERY_BYTES = 4 * MiB;

type Collect = (options: { type: 'minor' }) => void;

/**
 * Collects the young generation by the bytes that a thread has handled. Bulk work makes many buffers and few objects, so left alone
 * V8 lets 32 MiB or more of dead ones pile up in each thread.
 */
export class DeadBuffers {
  private collect: Collect | undefined;
  private bytes = 0;

  /** Only bytes are counted. */
  noteHandled(value: unknown): void {
    if (value instanceof Uint8Array) this.bytes += value.length;
    if (this.bytes < COLLECT_EVERY_BYTES) return;
    this.bytes = 0;
    this.collect ??= collector();
    this.collect({ type: 'minor' });
  }
}

/** The flag shows only in contexts that are made after it is set. */
function collector(): Collect {
  setFlagsFromString('--expose-gc');
  return runInNewContext('gc') as Collect;
}
