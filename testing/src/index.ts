export { eventually } from './eventually.ts';
export { FaultProxy } from './fault-proxy.ts';
export { freePort } from './free-port.ts';
export { mavenClasspath } from './maven.ts';
export { nodeRelease } from './node-release.ts';
export { type PythonEnvironment, pythonWith } from './python.ts';
export { temporaryDirectory } from './temporary-directory.ts';
export { type Exit, TetheredProcess } from './tethered-process.ts';
export { startZooKeeper, type ZooKeeperServer } from './zookeeper/index.ts';
