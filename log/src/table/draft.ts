import type { Random } from '@varve/runtime';
import type { TableSettings } from '../log-settings.ts';
import type { Manifests } from './iceberg/manifests.ts';
import type { TableLayout } from './table-file.ts';
import type { TablePlace } from './table-state.ts';

/** The files of one try at publishing. They are all made before the first is stored, so that the intent can name them. */
export class Draft {
  readonly files = new Map<string, Buffer>();
  private readonly stem: string;

  /** @param now in whole milliseconds */
  constructor(
    private readonly random: Random,
    readonly place: TablePlace,
    readonly manifests: Manifests,
    readonly layout: TableLayout,
    readonly settings: Omit<TableSettings, 'freshnessMs'>,
    readonly now: number,
  ) {
    this.stem = `${place.metadataPrefix}${now}-${random.bytes(8).toString('hex')}`;
  }

  /** No other try has it. */
  keyFor(name: string): string {
    return `${this.stem}-${name}`;
  }

  newId(): number {
    return 1 + this.random.bytes(6).readUIntBE(0, 6);
  }

  add(key: string, bytes: Buffer): void {
    this.files.set(key, bytes);
  }
}
