export { parseZooKeeperUrl, type ZooKeeperLocation } from './url.ts';
export { openZooKeeperStore, type ZooKeeperOptions } from './zookeeper-store.ts';
