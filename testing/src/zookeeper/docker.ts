import { eventually } from '../eventually.ts';
import { LOOPBACK } from '../free-port.ts';
import {
  askForSettings,
  MAX_SESSION_TIMEOUT_MS,
  type RunningServer,
  STARTUP_TIMEOUT_MS,
  TICK_MS,
  ZOOKEEPER_VERSION,
} from './server.ts';

const CLIENT_PORT = 2181;

export async function dockerAnswers(): Promise<boolean> {
  const { getContainerRuntimeClient } = await import('testcontainers');
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

/** The reaper of testcontainers removes the container if this process dies first. */
export async function startZooKeeperContainer(): Promise<RunningServer> {
  const { GenericContainer, getContainerRuntimeClient } = await import('testcontainers');
  const engine = await getContainerRuntimeClient();
  const engineIsLocal = ['localhost', LOOPBACK].includes(engine.info.containerRuntime.host);

  class ZooKeeperContainer extends GenericContainer {
    /** `withExposedPorts` alone publishes on every interface, which only a remote engine needs. */
    withClientPort(): this {
      this.withExposedPorts(CLIENT_PORT);
      if (engineIsLocal) {
        this.hostConfig.PortBindings = { [`${CLIENT_PORT}/tcp`]: [{ HostIp: LOOPBACK, HostPort: '0' }] };
      }
      return this;
    }
  }

  const container = await new ZooKeeperContainer(`zookeeper:${ZOOKEEPER_VERSION}`)
    .withClientPort()
    .withEnvironment({
      ZOO_TICK_TIME: String(TICK_MS),
      ZOO_MAX_CLIENT_CNXNS: '0',
      ZOO_ADMINSERVER_ENABLED: 'false',
      ZOO_4LW_COMMANDS_WHITELIST: 'conf',
      ZOO_CFG_EXTRA: `maxSessionTimeout=${MAX_SESSION_TIMEOUT_MS} forceSync=no`,
    })
    .withStartupTimeout(STARTUP_TIMEOUT_MS)
    .start();

  const host = engineIsLocal ? LOOPBACK : container.getHost();
  const port = container.getMappedPort(CLIENT_PORT);
  const stop = async (): Promise<void> => {
    await container.stop();
  };
  try {
    const isServing = async (): Promise<boolean> => (await askForSettings(host, port)).includes('dataDir=');
    await eventually(isServing, 'the ZooKeeper container to serve', STARTUP_TIMEOUT_MS);
  } catch (error) {
    await stop();
    throw error;
  }
  return { host, port, stop };
}
