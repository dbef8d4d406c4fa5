import { type Exit, lastingPorts, temporaryDirectory } from '@varve/testing';
import type { Security } from './cluster/security.ts';
import { type LaunchOptions, VarveProcess } from './varve-process.ts';

const PORT_NAMES = ['pulsar', 'kafka', 'http'];

export interface StandaloneOptions extends LaunchOptions {
  readonly dataDirectory?: string;
  readonly args?: readonly string[];
  /** Turns on TLS. */
  readonly security?: Security | undefined;
}

/** `varve standalone` on free ports, which it keeps across restarts so that clients find it again. */
export class Standalone {
  readonly pulsarUrl: string;
  readonly kafkaAddress: string;
  readonly httpUrl: string;
  /** All that its runs have written. A process keeps only the end of its own. */
  output = '';

  private constructor(
    readonly dataDirectory: string,
    private readonly options: StandaloneOptions,
    public process: VarveProcess,
  ) {
    this.pulsarUrl = process.detail('Pulsar');
    this.kafkaAddress = process.detail('Kafka');
    this.httpUrl = process.detail('HTTP');
    this.keepOutput();
  }

  static async start(options: StandaloneOptions = {}): Promise<Standalone> {
    const dataDirectory = options.dataDirectory ?? temporaryDirectory();
    const first = await lastingPorts(PORT_NAMES.length);
    const ports = PORT_NAMES.map((name, index) => `--${name}-port=${first + index}`);
    return new Standalone(dataDirectory, options, await launch(dataDirectory, ports, options));
  }

  /** Starts it again after `kill` or `stop`. */
  async restart(): Promise<void> {
    const addresses = { pulsar: this.pulsarUrl, kafka: this.kafkaAddress, http: this.httpUrl };
    const ports = Object.entries(addresses).map(
      ([name, address]) => `--${name}-port=${address.split(':').at(-1)}`,
    );
    this.process = await launch(this.dataDirectory, ports, this.options);
    this.keepOutput();
  }

  kill(): Promise<void> {
    return this.process.kill();
  }

  stop(): Promise<Exit> {
    return this.process.stop();
  }

  async createPartitionedTopic(topic: string, partitions: number): Promise<void> {
    const url = `${this.httpUrl}/admin/v2/persistent/public/default/${encodeURIComponent(topic)}/partitions`;
    const response = await (this.options.security ?? globalThis).fetch(url, {
      method: 'PUT',
      body: String(partitions),
    });
    if (!response.ok) throw new Error(`could not create ${topic}: ${await response.text()}`);
  }

  private keepOutput(): void {
    this.process.child.follow((text) => {
      this.output += text;
    });
  }
}

function launch(
  directory: string,
  ports: readonly string[],
  options: StandaloneOptions,
): Promise<VarveProcess> {
  return VarveProcess.start(
    [
      'standalone',
      '--data-dir',
      directory,
      ...ports,
      ...(options.security?.standaloneArgs ?? []),
      ...(options.args ?? []),
    ],
    options,
  );
}
