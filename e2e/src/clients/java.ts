import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { kafkaClasspath, mavenClasspath, TetheredProcess, temporaryDirectory } from '@varve/testing';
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
/** Each scenario has a JVM of its own, so starting fast matters more than running fast. */
const QUICK_START = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
const JVM_FLAGS = [...QUICK_START, '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];

/** The scenarios in `e2e/java`, with the official Java client. */
export async function javaScenarios(): Promise<ScenarioProgram> {
  const groups = groupsIn(join(SOURCES, 'scenarios'), '.java');
  return new ScenarioProgram('java', await javaArguments('harness.Main'), groups);
}

/** Compiles `e2e/java` but for the Kafka suite and the load, and resolves to what `java` needs to run a class of it. */
export async function javaArguments(mainClass: string): Promise<string[]> {
  const sources = sourcesIn(SOURCES).filter(
    (path) => !path.startsWith(KAFKA_SUITE) && !path.startsWith(LOAD),
  );
  return [...JVM_FLAGS, '-cp', await compile(sources, await mavenClasspath(LIBRARIES)), mainClass];
}

/** What `java` needs to run one file of `e2e/java` that stands alone, without compiling the rest. */
export async function javaFileArguments(path: string): Promise<string[]> {
  return [...JVM_FLAGS, '-cp', await mavenClasspath(LIBRARIES), join(SOURCES, path)];
}

/** That suite is compiled apart, since Kafka's tools bring other versions of libraries that Pulsar's client has. */
export async function kafkaSuiteArguments(): Promise<string[]> {
  const shared = ['Checks.java', 'Scenario.java'].map((file) => join(SOURCES, 'harness', file));
  const libraries = await Promise.all([kafkaClasspath(), mavenClasspath([KAFKA_STREAMS])]);
  const classpath = await compile([...shared, ...sourcesIn(KAFKA_SUITE)], libraries.join(delimiter));
  const groups = groupsIn(join(KAFKA_SUITE, 'scenarios'), '.java');
  return [...JVM_FLAGS, '-cp', classpath, 'kafkasuite.harness.Main', groups.join(',')];
}

/** The class path of the benchmark's load, which needs the client of every peer. */
export function compileLoad(libraries: string): Promise<string> {
  return compile(sourcesIn(LOAD), libraries);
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

/** A warning is an error, unless it is about the libraries' manifests. Resolves to the class path. */
async function compile(sources: readonly string[], libraries: string): Promise<string> {
  const classes = temporaryDirectory();
  const classpath = [classes, libraries].join(delimiter);
  const flags = [
    '--release',
    '17',
    '-Xlint:all,-path',
    '-Werror',
    '-proc:none',
    '-cp',
    classpath,
    '-d',
    classes,
  ];
  const compiler = new TetheredProcess('javac', [
    ...QUICK_START.map((flag) => `-J${flag}`),
    ...flags,
    ...sources,
  ]);
  const { code } = await compiler.exited;
  if (code !== 0) throw new Error(`javac failed:\n${compiler.output}`);
  return classpath;
}
