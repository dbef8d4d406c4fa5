import type { Versioned } from '@varve/metadata';
import type { BrokerContext } from '../broker-context.ts';
import type { Peer } from '../peers/peer.ts';
import { type BundleName, type BundleRecord, bundlePath } from './bundle-records.ts';
import { Tenure } from './tenure.ts';

/** The bundles that this broker owns, or is about to. */
export class Holdings {
  /** Rises whenever `epochs` changes. */
  revision = 0;
  /** After a restore, a bundle with no record may have had one. */
  firstEpoch = 1;
  private readonly tenures = new Map<string, Tenure>();

  /** @param lost a bundle that may now have no owner */
  constructor(
    private readonly context: BrokerContext,
    private readonly brokerId: string,
    private readonly lost: (name: BundleName) => void,
  ) {}

  get all(): Tenure[] {
    return [...this.tenures.values()];
  }

  get load(): number {
    return this.all.reduce((sum, { load }) => sum + load, 0);
  }

  /** Only of claims that have been won: a rival drops its bundle on hearing of a later epoch. */
  get epochs(): { path: string; epoch: number }[] {
    return this.all.filter(({ phase }) => phase !== 'claiming').map(({ path, epoch }) => ({ path, epoch }));
  }

  get(name: BundleName): Tenure | undefined {
    return this.tenures.get(bundlePath(name));
  }

  /** For the record that replaces `previous`, whichever broker it names. */
  epochAfter(previous: Versioned<BundleRecord> | undefined): number {
    return previous ? previous.value.epoch + 1 : this.firstEpoch;
  }

  /** Sets out to replace the bundle's record, unless that is under way or done. */
  claim(name: BundleName, previous: Versioned<BundleRecord> | undefined, expectedLoad: number): Tenure {
    const tenure: Tenure =
      this.get(name) ??
      new Tenure(this.context, {
        name,
        brokerId: this.brokerId,
        previous,
        epoch: this.epochAfter(previous),
        expectedLoad,
        began: () => this.revision++,
        ended: (failure) => this.ended(tenure, failure),
      });
    this.tenures.set(tenure.path, tenure);
    return tenure;
  }

  /** The peer's first request finds the bundle open, or opening. */
  async handOver(tenure: Tenure, destination: Peer | undefined): Promise<void> {
    if (!destination) return tenure.handOver(undefined);
    const { name, load } = tenure;
    await destination.expecting(load, async () => {
      await tenure.handOver(destination);
      const answer = await destination.claim(name, load).catch(() => undefined);
      if (answer !== 'held') this.lost(name);
    });
  }

  /** Works with no metadata store, which a deposed owner may well have lost. */
  yieldTo({ epochs }: Peer): void {
    for (const tenure of this.tenures.values()) {
      const isDeposed = (epochs.get(tenure.path) ?? 0) > tenure.epoch && tenure.phase !== 'leaving';
      if (isDeposed) tenure.drop(new Error('another broker has the bundle at a later epoch'));
    }
  }

  dropAll(cause: Error): void {
    for (const tenure of this.all) tenure.drop(cause);
  }

  private ended({ name, path }: Tenure, err: Error | undefined): void {
    this.tenures.delete(path);
    this.revision++;
    if (!err) return;
    this.context.runtime.logger.warn({ err, bundle: name }, 'dropped a bundle');
    this.lost(name);
  }
}
