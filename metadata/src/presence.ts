import { hasCode, type Runtime, SerialQueue } from '@varve/runtime';
import type { RecordType } from './record-type.ts';
import { change, type Records } from './records.ts';
import { ConflictError, type Watch } from './store.ts';

/**
 * Keeps an ephemeral record in place across sessions, to say that this process is running. The path must be
 * this process's alone: whatever an earlier run left there is replaced.
 */
export class Presence<T> {
  private readonly queue = new SerialQueue();
  private watch: Watch | undefined;

  constructor(
    private readonly runtime: Pick<Runtime, 'logger'>,
    private readonly records: Records,
    private readonly type: RecordType<T>,
    private readonly path: string,
  ) {}

  /** Resolves once the record is visible. Call it again to change the value. */
  async announce(value: T): Promise<void> {
    this.watch?.cancel();
    const watch: Watch = this.records.store.watch(this.path, () => {
      this.queue.run(() => this.restore(watch, value)).catch((err: unknown) => this.report(err));
    });
    this.watch = watch;
    await this.queue.run(() => this.replace(value));
  }

  /** Stops renewing the record, which goes when the store closes. */
  stop(): void {
    this.watch?.cancel();
    this.watch = undefined;
  }

  private async restore(watch: Watch, value: T): Promise<void> {
    const existing = await this.records.get(this.type, this.path);
    if (!existing && this.watch === watch) await this.replace(value);
  }

  private async replace(value: T): Promise<void> {
    for (;;) {
      const version = await this.records.latestVersion(this.path);
      const removal = version === undefined ? [] : [change.delete(this.path, version)];
      try {
        return await this.records.commit([...removal, change.createEphemeral(this.type, this.path, value)]);
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
      }
    }
  }

  private report(err: unknown): void {
    if (hasCode(err, 'METADATA_CLOSED')) return;
    this.runtime.logger.error({ err, path: this.path }, 'could not renew the registration');
  }
}
