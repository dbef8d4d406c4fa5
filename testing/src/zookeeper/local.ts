import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { ProvisionError, succeeds } from '../commands.ts';
import { eventually } from '../eventually.ts';
import { freePort, LOOPBACK, lastingPort } from '../free-port.ts';
import { QUICK_JVM_FLAGS } from '../java.ts';
import { MavenMissingError, mavenClasspath } from '../maven.ts';
import { temporaryDirectory } from '../temporary-directory.ts';
import { TetheredProcess } from '../tethered-process.ts';
import {
  askForSettings,
  MAX_SESSION_TIMEOUT_MS,
  type RunningServer,
  STARTUP_TIMEOUT_MS,
  TICK_MS,
  ZOOKEEPER_VERSION,
} from './server.ts';

const ARTIFACTS = [
  `org.apache.zookeeper:zookeeper:${ZOOKEEPER_VERSION}`,
  // The server needs these two, but its pom leaves them to whoever runs it.
  'io.dropwizard.metrics:metrics-core:4.1.12.1',
  'org.xerial.snappy:snappy-java:1.1.10.5',
];

/** Its manifest names the other jars. */
const DEBIAN_JAR = '/usr/share/java/zookeeper.jar';

const LOG_WARNINGS_ONLY = `<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%level %logger{0} %message%n</pattern></encoder>
  </appender>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
`;

const QUICK_JVM = ['-Xmx512m', ...QUICK_JVM_FLAGS];
/** The heap that ZooKeeper ships with. */
const DURABLE_JVM = ['-Xmx1000m', '-XX:+UseSerialGC'];

/** Another program may take the port between its choice and the server's start. */
const PORT_ATTEMPTS = 3;

export async function startLocalZooKeeper(): Promise<RunningServer> {
  const classpath = await zooKeeperClasspath();
  let output = '';
  for (let attempt = 0; attempt < PORT_ATTEMPTS; attempt++) {
    const directory = temporaryDirectory();
    const port = await freePort();
    const jvm = await launch(classpath, directory, port);
    const stop = async (): Promise<void> => {
      await jvm.kill();
      await rm(directory, { recursive: true, force: true });
    };
    if (await comesUp(jvm, directory, port)) return { host: LOOPBACK, port, stop };
    await stop();
    output = jvm.output;
    if (!output.includes('BindException')) break;
  }
  throw new ProvisionError('ZooKeeper did not start', 'see its output in the cause of this error', output);
}

/** Unlike those for tests, it fsyncs, so that a benchmark pays what a user does. */
export async function startDurableZooKeeper(
  directory: string,
): Promise<RunningServer & { jvm: TetheredProcess }> {
  const port = await lastingPort();
  const jvm = await launch(await zooKeeperClasspath(), directory, port, ['forceSync=yes'], DURABLE_JVM);
  if (await comesUp(jvm, directory, port)) return { host: LOOPBACK, port, jvm, stop: () => jvm.kill() };
  await jvm.kill();
  throw new ProvisionError(
    'ZooKeeper did not start',
    'see its output in the cause of this error',
    jvm.output,
  );
}

export async function zooKeeperClasspath(): Promise<string> {
  if (!(await succeeds('java', ['-version']))) {
    throw new ProvisionError(
      'there is no Java to run ZooKeeper',
      'install Java 17 and Maven, or start Docker',
    );
  }
  try {
    return await mavenClasspath(ARTIFACTS);
  } catch (error) {
    if (!(error instanceof MavenMissingError)) throw error;
    if (existsSync(DEBIAN_JAR)) return DEBIAN_JAR;
    const remedy = "install Maven or Debian's libzookeeper-java, or start Docker";
    throw new ProvisionError('there is no way to get ZooKeeper', remedy);
  }
}

/** @param ensembleSettings make it a member of an ensemble */
export async function launch(
  classpath: string,
  directory: string,
  port: number,
  ensembleSettings: readonly string[] = [],
  jvmFlags = QUICK_JVM,
): Promise<TetheredProcess> {
  const settings = [
    `dataDir=${join(directory, 'data')}`,
    `clientPortAddress=${LOOPBACK}`,
    `clientPort=${port}`,
    `tickTime=${TICK_MS}`,
    `maxSessionTimeout=${MAX_SESSION_TIMEOUT_MS}`,
    'maxClientCnxns=0',
    'admin.enableServer=false',
    '4lw.commands.whitelist=conf,srvr',
    // The data may outlive the server, but never the machine.
    'forceSync=no',
    ...ensembleSettings,
  ];
  await writeFile(join(directory, 'zoo.cfg'), `${settings.join('\n')}\n`);
  await writeFile(join(directory, 'logback.xml'), LOG_WARNINGS_ONLY);
  return new TetheredProcess('java', [
    ...jvmFlags,
    '-XX:-UsePerfData',
    '-classpath',
    [directory, classpath].join(delimiter),
    'org.apache.zookeeper.server.quorum.QuorumPeerMain',
    join(directory, 'zoo.cfg'),
  ]);
}

/** The directory in the answer proves that it comes from this server. */
export async function comesUp(jvm: TetheredProcess, directory: string, port: number): Promise<boolean> {
  const hasSettled = async (): Promise<boolean> =>
    !jvm.running || (await askForSettings(LOOPBACK, port)).includes(basename(directory));
  return eventually(hasSettled, 'ZooKeeper to start', STARTUP_TIMEOUT_MS).then(
    () => jvm.running,
    () => false,
  );
}
