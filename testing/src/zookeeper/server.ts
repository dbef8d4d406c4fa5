import { connect } from 'node:net';
import { text } from 'node:stream/consumers';

export const ZOOKEEPER_VERSION = '3.9.4';
export const STARTUP_TIMEOUT_MS = 120_000;

/** A session may be as short as two ticks. */
export const TICK_MS = 100;
/** The default is twenty ticks. */
export const MAX_SESSION_TIMEOUT_MS = 60_000;

export interface RunningServer {
  readonly host: string;
  readonly port: number;
  stop(): Promise<void>;
}

/** A server's settings, which it tells only once it serves. Empty when nothing answers. */
export async function askForSettings(host: string, port: number): Promise<string> {
  const socket = connect({ host, port, timeout: 1000 });
  socket.on('timeout', () => socket.destroy());
  socket.write('conf');
  return text(socket).catch(() => '');
}
