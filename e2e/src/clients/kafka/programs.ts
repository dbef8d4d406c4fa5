import { fileURLToPath } from 'node:url';
import { nodeRelease, npmProjectWith } from '@varve/testing';
import { buildGoProgram } from '../go.ts';
import { kafkaSuiteArguments } from '../java.ts';
import { pythonWithKafkaClient } from '../python.ts';
import { ResidentProgram } from '../resident-program.ts';
import { obeyKafkaOrder } from './orders.ts';
import { KafkaServers } from './servers.ts';

const PYTHON_MAIN = fileURLToPath(new URL('../../../python/kafka_main.py', import.meta.url));
const JAVASCRIPT_MAIN = fileURLToPath(new URL('../../../javascript/main.js', import.meta.url));
/** Platformatic's client needs a later one than Varve does. */
const NODE_VERSION = '26.10.0';

export interface KafkaSuite {
  readonly program: ResidentProgram;
  readonly servers: KafkaServers;
}

/** The scenarios in `e2e/java/kafkasuite`, with Apache Kafka's client and tools. */
export async function kafkaJavaScenarios(): Promise<KafkaSuite> {
  return startSuite('java', await kafkaSuiteArguments());
}

/** The scenarios in `e2e/python/kafka_scenarios`, with confluent-kafka, which wraps librdkafka. */
export async function kafkaPythonScenarios(): Promise<KafkaSuite> {
  const { python } = await pythonWithKafkaClient();
  return startSuite(python, ['-u', PYTHON_MAIN]);
}

/** The scenarios in `e2e/go/kafka_*.go`, with franz-go. */
export async function kafkaGoScenarios(): Promise<KafkaSuite> {
  return startSuite(await buildGoProgram(), ['kafka']);
}

/** The scenarios in `e2e/javascript`, with kafkajs and @platformatic/kafka. */
export async function kafkaJavaScriptScenarios(): Promise<KafkaSuite> {
  const [node, ...projects] = await Promise.all([
    nodeRelease(NODE_VERSION),
    npmProjectWith('kafkajs@2.2.4'),
    npmProjectWith('@platformatic/kafka@2.15.0'),
  ]);
  return startSuite(node, [JAVASCRIPT_MAIN, ...projects]);
}

async function startSuite(command: string, args: readonly string[]): Promise<KafkaSuite> {
  const servers = new KafkaServers();
  const program = await ResidentProgram.start(command, args, (order, values) =>
    obeyKafkaOrder(servers, order, values),
  );
  return { program, servers };
}
