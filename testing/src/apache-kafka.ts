import { join } from 'node:path';
import { runOrFail } from './commands.ts';
import { eventually } from './eventually.ts';
import { LOOPBACK, lastingPort } from './free-port.ts';
import { QUICK_JVM_FLAGS } from './java.ts';
import { mavenClasspath } from './maven.ts';
import { writePropertiesFile } from './properties-file.ts';
import { temporaryDirectory } from './temporary-directory.ts';
import { TetheredProcess } from './tethered-process.ts';

const ARTIFACTS = [
  'org.apache.kafka:kafka_2.13:4.4.0',
  'org.apache.kafka:kafka-tools:4.4.0',
  'org.slf4j:slf4j-simple:1.7.36',
];
const CLUSTER_ID = 'dmFydmUtdGVzdC1rYWZrYQ';
const PROPERTIES_FILE = 'server.properties';
const READY = 'Kafka Server started';
const STARTUP_TIMEOUT_MS = 120_000;
const JVM_FLAGS = [
  '-Xmx1g',
  ...QUICK_JVM_FLAGS,
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
  '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
];

/** Apache Kafka's server, its Java client and its command-line tools. */
export function kafkaClasspath(): Promise<string> {
  return mavenClasspath(ARTIFACTS);
}

/** Apache Kafka on loopback, as one process that is both broker and controller. */
export class ApacheKafka {
  private jvm: TetheredProcess | undefined;

  private constructor(
    private readonly classpath: string,
    readonly dataDirectory: string,
    /** As `host:port`. */
    readonly kafkaAddress: string,
  ) {}

  /** @param settings lines of its `server.properties` */
  static async start(
    settings: Readonly<Record<string, string | number | boolean>> = {},
  ): Promise<ApacheKafka> {
    const address = `${LOOPBACK}:${await lastingPort()}`;
    const controller = `${LOOPBACK}:${await lastingPort()}`;
    const configuration = {
      'process.roles': 'broker,controller',
      'node.id': 1,
      listeners: `PLAINTEXT://${address},CONTROLLER://${controller}`,
      'controller.listener.names': 'CONTROLLER',
      'controller.quorum.voters': `1@${controller}`,
      'log.dirs': 'data',
      'offsets.topic.replication.factor': 1,
      'offsets.topic.num.partitions': 1,
      'transaction.state.log.replication.factor': 1,
      'transaction.state.log.min.isr': 1,
      'transaction.state.log.num.partitions': 1,
      'share.coordinator.state.topic.replication.factor': 1,
      'share.coordinator.state.topic.min.isr': 1,
      'group.initial.rebalance.delay.ms': 0,
      ...settings,
    };
    const server = new ApacheKafka(await kafkaClasspath(), temporaryDirectory(), address);
    writePropertiesFile(join(server.dataDirectory, PROPERTIES_FILE), configuration);
    await server.format();
    await server.restart();
    return server;
  }

  get process(): { readonly child: TetheredProcess } {
    if (this.jvm) return { child: this.jvm };
    throw new Error('Apache Kafka has not been started');
  }

  /** Starts it again after `kill`, on the same data and ports. */
  async restart(): Promise<void> {
    const args = this.javaArguments('kafka.Kafka', PROPERTIES_FILE);
    const jvm = new TetheredProcess('java', args, { cwd: this.dataDirectory });
    this.jvm = jvm;
    const isSettled = (): boolean => !jvm.running || jvm.output.includes(READY);
    await eventually(isSettled, 'Apache Kafka to start', STARTUP_TIMEOUT_MS);
    if (!jvm.running) throw new Error(`Apache Kafka did not start:\n${jvm.output}`);
  }

  kill(): Promise<void> {
    return this.process.child.kill();
  }

  private format(): Promise<void> {
    const order = ['format', '--cluster-id', CLUSTER_ID, '--config', PROPERTIES_FILE];
    const args = this.javaArguments('kafka.tools.StorageTool', ...order);
    return runOrFail(
      { program: 'java', args, cwd: this.dataDirectory },
      'Apache Kafka could not format its data directory',
      'install Java 17 or later, or see the cause of this error',
    );
  }

  private javaArguments(...command: string[]): string[] {
    return [...JVM_FLAGS, '-cp', this.classpath, ...command];
  }
}
