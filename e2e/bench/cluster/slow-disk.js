// Preloaded into a bookie: all of its file writes then share one rate, as on a slow device.
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const bytesPerMs = Number(process.env.BENCH_DISK_BYTES_PER_SECOND) / 1000;
/** Timers fire late, and the device must not stand idle for that. */
const SLACK_MS = 5;

const handle = await open(process.execPath);
const fileHandles = Object.getPrototypeOf(handle);
await handle.close();

const { write } = fileHandles;
let busyUntilMs = 0;
fileHandles.write = async function (buffer, offset, length, position) {
  busyUntilMs = Math.max(busyUntilMs, performance.now() - SLACK_MS) + length / bytesPerMs;
  const [result] = await Promise.all([
    write.call(this, buffer, offset, length, position),
    sleep(Math.max(0, busyUntilMs - performance.now())),
  ]);
  return result;
};
