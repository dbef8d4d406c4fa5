import { join } from 'node:path';
import { eventually } from './eventually.ts';
import { LOOPBACK, lastingPort } from './free-port.ts';
import { mavenClasspath, withoutLog4j } from './maven.ts';
import { writePropertiesFile } from './properties-file.ts';
import { temporaryDirectory } from './temporary-directory.ts';
import { TetheredProcess } from './tethered-process.ts';

const BROKER = 'org.apache.pulsar:pulsar-broker:4.2.4';
const VERSIONS = 'org.apache.pulsar:pulsar:4.2.4';
const LOGGER = 'org.slf4j:slf4j-simple:2.0.17';
const STARTUP_TIMEOUT_MS = 180_000;
const OPENED_PACKAGES = [
  'java.io',
  'java.lang',
  'java.nio',
  'java.util.zip',
  'jdk.internal.misc',
  'sun.net',
  'sun.nio.ch',
];
export const PULSAR_JVM_FLAGS = [
  '-Xmx1g',
  '-XX:MaxDirectMemorySize=1g',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
  '--add-opens=java.management/sun.management=ALL-UNNAMED',
  ...OPENED_PACKAGES.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
];

/** Apache Pulsar's broker, and the BookKeeper that it comes with. */
export async function pulsarClasspath(): Promise<string> {
  return withoutLog4j(await mavenClasspath([BROKER, LOGGER], [VERSIONS]));
}

/** Apache Pulsar's own standalone server on loopback, for checking that a suite asks only what Pulsar does. */
export class ApachePulsar {
  readonly pulsarUrl: string;
  readonly httpUrl: string;
  private jvm: TetheredProcess | undefined;

  private constructor(
    private readonly classpath: string,
    readonly dataDirectory: string,
    pulsarPort: number,
    httpPort: number,
  ) {
    this.pulsarUrl = `pulsar://${LOOPBACK}:${pulsarPort}`;
    this.httpUrl = `http://${LOOPBACK}:${httpPort}`;
  }

  /** @param settings lines of its `broker.conf` */
  static async start(
    settings: Readonly<Record<string, string | number | boolean>> = {},
  ): Promise<ApachePulsar> {
    const classpath = await pulsarClasspath();
    const directory = temporaryDirectory();
    const [pulsarPort, httpPort] = [await lastingPort(), await lastingPort()];
    const configuration = {
      clusterName: 'standalone',
      bindAddress: LOOPBACK,
      advertisedAddress: LOOPBACK,
      listeningInterface: 'lo',
      allowLoopback: true,
      brokerServicePort: pulsarPort,
      webServicePort: httpPort,
      managedLedgerDefaultEnsembleSize: 1,
      managedLedgerDefaultWriteQuorum: 1,
      managedLedgerDefaultAckQuorum: 1,
      loadBalancerEnabled: false,
      diskUsageThreshold: 0.999,
      diskUsageWarnThreshold: 0.998,
      ...settings,
    };
    writePropertiesFile(join(directory, 'standalone.conf'), configuration);
    const server = new ApachePulsar(classpath, directory, pulsarPort, httpPort);
    await server.restart();
    return server;
  }

  get process(): { readonly child: TetheredProcess } {
    if (this.jvm) return { child: this.jvm };
    throw new Error('Apache Pulsar has not been started');
  }

  /** Starts it again after `kill`, on the same data and ports. */
  async restart(): Promise<void> {
    const main = ['org.apache.pulsar.PulsarStandaloneStarter', '--config', 'standalone.conf'];
    const args = [
      ...PULSAR_JVM_FLAGS,
      '-cp',
      this.classpath,
      ...main,
      '--no-functions-worker',
      '--no-stream-storage',
    ];
    const jvm = new TetheredProcess('java', args, { cwd: this.dataDirectory });
    this.jvm = jvm;
    const isUp = async (): Promise<boolean> =>
      (await fetch(`${this.httpUrl}/admin/v2/namespaces/public/default`)).ok;
    await eventually(() => !jvm.running || isUp(), 'Apache Pulsar to start', STARTUP_TIMEOUT_MS);
    if (!jvm.running) throw new Error(`Apache Pulsar did not start:\n${jvm.output}`);
  }

  kill(): Promise<void> {
    return this.process.child.kill();
  }
}
