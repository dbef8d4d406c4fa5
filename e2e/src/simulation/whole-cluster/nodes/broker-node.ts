import { BookieDirectory, LedgerClient } from '@varve/bookie';
import { Broker, type BrokerOptions, MESSAGE_BYTES, serveKafka, servePulsar } from '@varve/broker';
import { Compactor } from '@varve/log';
import type { Records } from '@varve/metadata';
import {
  inThisThread,
  KiB,
  type ObjectRequest,
  type ObjectStore,
  RetryingStore,
  sleep,
  type Teardown,
} from '@varve/runtime';
import { type SimulatedProcess, simulatedRpc } from '@varve/runtime/simulated';
import { Node, type Site } from './node.ts';

const PULSAR_PORT = 6650;
export const KAFKA_PORT = 9092;

/** A broker as `varve broker` runs it, without HTTP. */
export class BrokerNode extends Node<Broker> {
  /** Of the present run's broker, even while that starts or stops. */
  brokerId: string | undefined;
  /** Called when a shared object is stored, before the broker hears of that. */
  uploaded: ((key: string) => void) | undefined;

  constructor(
    site: Site,
    name: string,
    zone: string | undefined,
    private readonly readOnly: boolean,
  ) {
    super(site, name, zone);
  }

  get url(): string {
    return `pulsar://${this.name}:${PULSAR_PORT}`;
  }

  protected async serve(process: SimulatedProcess, records: Records, teardown: Teardown): Promise<Broker> {
    const { name: host, zone, readOnly } = this;
    const { dice } = this.site.world;
    this.brokerId = undefined;
    const requestTimeoutMs = dice.pick([300, 1000, 10_000]);
    const bookies = await BookieDirectory.open(process, records, { zone, requestTimeoutMs });
    teardown.add(() => bookies.close());

    const rpc = simulatedRpc(process);
    const broker = new Broker(process, records, new LedgerClient(process, records, bookies), {
      clusterName: 'simulation',
      settings: this.site.plan.settings,
      cacheSizes: {
        tailBytes: dice.pick([1, 64]) * KiB,
        historyBytes: dice.pick([8, 64]) * KiB,
        windowBytes: dice.pick([1, 8]) * KiB,
      },
      objects: this.site.plan.hasObjectStore ? this.objectsFor(process) : undefined,
      compactor: this.site.plan.compactor && new Compactor(inThisThread, this.site.plan.compactor),
      rpc,
      readOnly,
    });
    this.brokerId = broker.id;
    const control = await rpc.serve({ host, port: 6660 }, broker.control);
    teardown.add(() => control.close());
    const limits = { maxMessageBytes: MESSAGE_BYTES.default };
    const pulsar = await servePulsar(process, { host, port: PULSAR_PORT }, broker, limits);
    teardown.add(() => pulsar.close());
    const kafkaAddress = { host, port: KAFKA_PORT };
    const kafka = await serveKafka(process, kafkaAddress, broker, limits);
    teardown.add(() => kafka.close());
    teardown.add(() => broker.stop());
    const httpUrl = `http://${host}`;
    await broker.start({ pulsarUrl: this.url, kafkaAddress, httpUrl, controlAddress: control.address, zone });
    return broker;
  }

  private objectsFor(process: SimulatedProcess): BrokerOptions['objects'] {
    const { dice, coverage } = this.site.world;
    const observe = ({ kind, outcome }: ObjectRequest): void => {
      if (outcome === 'failed') coverage.count('object request failed');
      else if (kind === 'complete_upload') coverage.count('object uploaded in parts');
      else if (kind === 'get' && this.readOnly) coverage.count('object read by a read-only broker');
    };
    return {
      store: new RetryingStore(process, this.watched(process), observe),
      diskless: this.site.plan.diskless,
      tables: { tuning: this.site.plan.tables },
      tuning: { uploadBytes: dice.pick([1, 2 ** 30]), backfillBytesPerSecond: dice.pick([16, 1024]) * KiB },
    };
  }

  private watched(process: SimulatedProcess): ObjectStore {
    const store = this.site.bucket.storeFor(process);
    const putShared: ObjectStore['put'] = async (key, ...rest) => {
      await store.put(key, ...rest).catch((error: unknown) => {
        this.site.world.coverage.count('shared upload failed');
        throw error;
      });
      this.uploaded?.(key);
      // A process that is dead or paused gets no further.
      await sleep(process.clock, 0);
    };
    return {
      ...store,
      put: (key, ...rest) => (key.endsWith('.shared') ? putShared : store.put)(key, ...rest),
    };
  }

  protected excuses(): boolean {
    return false;
  }
}
