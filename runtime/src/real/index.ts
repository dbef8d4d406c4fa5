export { realClock } from './clock.ts';
export { createDisk, type DiskOptions, realDisk } from './disk.ts';
export { createLogger, LOG_LEVELS, type LogLevel } from './logger.ts';
export { realNetwork } from './network.ts';
export { realRandom } from './random.ts';
export { createRuntime } from './runtime.ts';
