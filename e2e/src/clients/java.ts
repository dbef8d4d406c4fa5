import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileJava, kafkaClasspath, mavenClasspath, QUICK_JVM_FLAGS } from '@varve/testing';
import { OneProcessForAll } from './players.ts';
import { groupsIn, ScenarioProgram } from './scenario-program.ts';

const SOURCES = fileURLToPath(new URL('../../java', import.meta.url));
const KAFKA_SUITE = join(SOURCES, 'kafkasuite');
const LOAD = join(SOURCES, 'load');
const LIBRARIES = [
  'org.apache.pulsar:pulsar-client:4.2.4',
  'org.apache.pulsar:pulsar-client-admin:4.2.4',
  'org.apache.kafka:kafka-clients:4.4.0',
  'com.google.protobuf:protobuf-java:3.25.5',
  'org.slf4j:slf4j-simple:2.0.17',
];
const KAFKA_STREAMS = 'org.apache.kafka:kafka-streams:4.4.0';
const JVM_FLAGS = [...QUICK_JVM_FLAGS, '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];

/** The scenarios in `e2e/java/scenarios`, with the official Java client. */
export async function javaScenarios(): Promise<ScenarioProgram> {
  const groups = groupsIn(join(SOURCES, 'scenarios'), '.java');
  const args = [...(await javaArguments('harness.Main')), groups.join(',')];
  return new ScenarioProgram(new OneProcessForAll('java', args), groups);
}

/** Compiles `e2e/java` but for the Kafka suite and the load, and resolves to what `java` needs to run a class of it. */
export async function javaArguments(mainClass: string): Promise<string[]> {
  const sources = sourcesIn(SOURCES).filter(
    (path) => !path.startsWith(KAFKA_SUITE) && !path.startsWith(LOAD),
  );
  return [...JVM_FLAGS, '-cp', await compileJava(sources, await mavenClasspath(LIBRARIES)), mainClass];
}

/** That suite is compiled apart, since Kafka's tools bring other versions of libraries that Pulsar's client has. */
export async function kafkaSuiteArguments(): Promise<string[]> {
  const sources = [join(SOURCES, 'common'), KAFKA_SUITE].flatMap(sourcesIn);
  const libraries = await Promise.all([kafkaClasspath(), mavenClasspath([KAFKA_STREAMS])]);
  const classpath = await compileJava(sources, libraries.join(delimiter));
  const groups = groupsIn(join(KAFKA_SUITE, 'scenarios'), '.java');
  return [...JVM_FLAGS, '-cp', classpath, 'kafkasuite.harness.Main', groups.join(',')];
}

/** The class path of the benchmark's load, which needs the client of every peer. */
export function compileLoad(libraries: string): Promise<string> {
  return compileJava(sourcesIn(LOAD), libraries);
}

/** What `java` needs to run one of Kafka's command-line tools. */
export async function kafkaToolArguments(mainClass: string): Promise<string[]> {
  return [...JVM_FLAGS, '-cp', await kafkaClasspath(), mainClass];
}

function sourcesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.java'))
    .map((path) => join(folder, path));
}
