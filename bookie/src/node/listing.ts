import { Presence, type Records } from '@varve/metadata';
import { type Address, hasCode, type Runtime, type Timer } from '@varve/runtime';
import { type BookieId, type BookieListing, listingPath, listingRecord } from '../registry/bookie-records.ts';

/** Every change makes every client read all the listings again, so free space alone changes one rarely. */
const QUIET_MS = 60_000;

export interface Whereabouts {
  readonly address?: Address;
  readonly controlAddress?: Address;
  readonly zone?: string;
}

interface SpaceSource {
  readonly space: { readonly full: boolean; readonly freeBytes: number };
}

/** Keeps the bookie's listing true. One write is in flight at a time, and the next says whatever holds then. */
export class Listing {
  private readonly presence: Presence<BookieListing>;
  private whereabouts: Whereabouts | undefined;
  private draining = false;
  private listed: BookieListing | undefined;
  private writing: Promise<void> | undefined;
  private outdated = false;
  private quiet: Timer | undefined;
  private freeBytesMoved = false;
  private stopped = false;

  constructor(
    private readonly runtime: Runtime,
    records: Records,
    private readonly id: BookieId,
    private readonly source: SpaceSource,
  ) {
    this.presence = new Presence(runtime, records, listingRecord, listingPath(id.name));
  }

  /** Resolves once the listing is visible. */
  announce(whereabouts: Whereabouts): Promise<void> {
    this.whereabouts = whereabouts;
    return this.write();
  }

  setDraining(draining: boolean): void {
    this.draining = draining;
    if (this.readOnly !== this.listed?.readOnly) this.refresh();
  }

  spaceChanged(): void {
    this.freeBytesMoved = true;
    if (this.readOnly !== this.listed?.readOnly || !this.quiet) this.refresh();
  }

  stop(): void {
    this.stopped = true;
    this.quiet?.cancel();
    this.presence.stop();
  }

  private get readOnly(): BookieListing['readOnly'] {
    if (this.draining) return 'draining';
    return this.source.space.full ? 'full' : undefined;
  }

  private refresh(): void {
    if (!this.whereabouts || this.stopped) return;
    this.write().catch((err: unknown) => {
      if (!hasCode(err, 'METADATA_CLOSED'))
        this.runtime.logger.error({ err }, 'could not update the listing');
    });
  }

  private write(): Promise<void> {
    this.outdated = true;
    this.writing ??= this.writeUntilCurrent();
    return this.writing;
  }

  private async writeUntilCurrent(): Promise<void> {
    try {
      while (this.outdated && !this.stopped) {
        this.outdated = false;
        this.beQuiet();
        const { freeBytes } = this.source.space;
        const { incarnation } = this.id;
        this.listed = { ...this.whereabouts, incarnation, readOnly: this.readOnly, freeBytes };
        await this.presence.announce(this.listed);
      }
    } catch (error) {
      // The end of the quiet time tries again.
      this.freeBytesMoved = true;
      throw error;
    } finally {
      this.writing = undefined;
    }
  }

  private beQuiet(): void {
    this.freeBytesMoved = false;
    this.quiet?.cancel();
    this.quiet = this.runtime.clock.after(QUIET_MS, () => {
      this.quiet = undefined;
      if (this.freeBytesMoved) this.refresh();
    });
  }
}
