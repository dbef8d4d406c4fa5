import { type Address, formatAddress } from '../../address.ts';
import { KiB } from '../../bytes.ts';
import type { Timer } from '../../clock.ts';
import { invariant } from '../../errors.ts';
import type { Connection, ConnectionEvents } from '../../network.ts';
import { systemError } from '../../system-error.ts';
import type { Ending, Lifetime } from '../lifetime.ts';
import type { Fabric } from './fabric.ts';
import { SendBuffer } from './send-buffer.ts';

const SMALLEST_WINDOW_BYTES = 32 * KiB;
const LARGEST_WINDOW_BYTES = 256 * KiB;
const END_GRACE_MS = 2000;
/** How long bytes are sent again to a machine that has lost power. */
const RETRANSMISSION_LIMIT_MS = 30_000;

type Packet = Buffer | 'finish' | 'reset';

/** One end of a TCP connection. */
export class SimulatedConnection implements Connection {
  private state: 'open' | 'ending' | 'closed' = 'open';
  private peer: SimulatedConnection | undefined;
  private events: ConnectionEvents | undefined;
  private readonly withdrawCleanup: () => void;
  private graceTimer: Timer | undefined;
  private retransmissionTimer: Timer | undefined;
  private lostPower = false;
  private closeError: Error | undefined;

  private readonly unsent = new SendBuffer();
  private readonly onWire: Packet[] = [];
  /** How much more may leave before the peer reads some. */
  private windowBytes: number;
  private flushScheduled = false;
  private finishSent = false;

  private readonly unread: Buffer[] = [];
  private paused = false;
  private deliveryScheduled = false;
  private peerFinished = false;

  constructor(
    private readonly fabric: Fabric,
    private readonly lifetime: Lifetime,
    readonly local: Address,
    readonly remote: Address,
  ) {
    const { random } = lifetime.scheduler;
    this.windowBytes = Math.floor(random.between(SMALLEST_WINDOW_BYTES, LARGEST_WINDOW_BYTES));
    this.withdrawCleanup = lifetime.atEnd((ending) => this.outliveProcess(ending));
    fabric.connections.add(this);
  }

  get unsentBytes(): number {
    return this.unsent.bytes;
  }

  get isClosed(): boolean {
    return this.state === 'closed';
  }

  start(events: ConnectionEvents): void {
    invariant(this.events === undefined, 'a connection is started once');
    this.events = events;
    if (this.isClosed) this.announceClose();
    else this.scheduleDelivery();
  }

  write(bytes: Buffer): void {
    if (this.state !== 'open' || bytes.length === 0) return;
    this.unsent.push(bytes);
    this.scheduleFlush();
  }

  pause(): void {
    this.paused = true;
  }

  resume(): void {
    this.paused = false;
    this.scheduleDelivery();
  }

  end(): void {
    if (this.state !== 'open') return;
    this.state = 'ending';
    this.graceTimer = this.lifetime.after(END_GRACE_MS, () => this.destroy());
    this.scheduleFlush();
    this.scheduleDelivery();
  }

  destroy(): void {
    if (this.isClosed) return;
    // As in TCP, closing on unread bytes is a reset, which may cost the peer what it has not read.
    if (this.unread.length > 0) this.transmit('reset');
    else this.finish();
    this.close();
  }

  /** Completes the handshake. */
  join(peer: SimulatedConnection): void {
    this.peer = peer;
    peer.peer = this;
  }

  /** Closes this end with an error, and tells the peer nothing. */
  abort(code: string): void {
    this.close(systemError(code, `connection to ${formatAddress(this.remote)}`));
  }

  private scheduleFlush(): void {
    if (this.flushScheduled) return;
    this.flushScheduled = true;
    this.lifetime.after(0, () => this.flush());
  }

  private flush(): void {
    this.flushScheduled = false;
    if (this.isClosed) return;
    const leaving = this.unsent.take(this.windowBytes);
    this.windowBytes -= leaving.length;
    if (leaving.length > 0) this.transmitInChunks(leaving);
    if (this.unsent.bytes > 0) return;
    if (this.state === 'ending') this.finish();
    else if (leaving.length > 0) this.events?.drained();
  }

  private transmitInChunks(bytes: Buffer): void {
    const { random, trace } = this.lifetime.scheduler;
    trace.recordBytes(bytes);
    let rest = bytes;
    while (rest.length > 1 && random.chance(1 / 4)) {
      // Half of the cuts fall in the first few bytes, where size prefixes are.
      const reach = random.chance(1 / 2) ? Math.min(8, rest.length - 1) : rest.length - 1;
      const cut = 1 + random.below(reach);
      this.transmit(rest.subarray(0, cut));
      rest = rest.subarray(cut);
    }
    this.transmit(rest);
  }

  private finish(): void {
    if (!this.finishSent) this.transmit('finish');
    this.finishSent = true;
  }

  private transmit(packet: Packet): void {
    this.onWire.push(packet);
    if (this.peer?.lostPower) this.giveUpEventually();
    // Every arrival takes the oldest packet, which keeps the stream in order whatever the delays.
    this.fabric.send(this.local.host, this.remote.host, () => {
      const oldest = this.onWire.shift();
      if (oldest !== undefined) this.peer?.receive(oldest);
    });
  }

  private giveUpEventually(): void {
    this.retransmissionTimer ??= this.lifetime.after(RETRANSMISSION_LIMIT_MS, () => this.abort('ETIMEDOUT'));
  }

  private receive(packet: Packet): void {
    if (packet === 'reset') {
      this.abort('ECONNRESET');
    } else if (this.isClosed) {
      if (packet !== 'finish') this.transmit('reset');
    } else {
      if (packet === 'finish') this.peerFinished = true;
      else this.unread.push(packet);
      this.scheduleDelivery();
    }
  }

  private scheduleDelivery(): void {
    if (this.deliveryScheduled || (this.unread.length === 0 && !this.peerFinished)) return;
    this.deliveryScheduled = true;
    this.lifetime.after(0, () => this.deliver());
  }

  private deliver(): void {
    this.deliveryScheduled = false;
    if (this.isClosed) return;
    if (this.unread.length === 0) {
      this.destroy();
      return;
    }
    const discarding = this.state === 'ending';
    if (!discarding && (this.paused || this.events === undefined)) return;

    const chunk = this.takeUnread();
    this.peer?.widenWindow(chunk.length);
    this.scheduleDelivery();
    if (discarding) return;
    if (this.events?.borrowsChunks) this.lend(Buffer.from(chunk));
    else this.events?.data(chunk);
  }

  /** The chunk is spoilt afterwards, so that a receiver which has kept some of it is found out. */
  private lend(chunk: Buffer): void {
    this.events?.data(chunk);
    chunk.fill(0xa5);
  }

  /** One read returns all that has arrived. */
  private takeUnread(): Buffer {
    const chunks = this.unread.splice(0);
    return chunks.length === 1 && chunks[0] !== undefined ? chunks[0] : Buffer.concat(chunks);
  }

  private widenWindow(bytes: number): void {
    this.windowBytes += bytes;
    if (this.unsent.bytes > 0) this.scheduleFlush();
  }

  private outliveProcess(ending: Ending): void {
    if (ending === 'exit') {
      this.destroy();
      return;
    }
    this.lostPower = true;
    this.close();
    const { peer } = this;
    if (peer !== undefined && (peer.onWire.length > 0 || peer.unsent.bytes > 0)) peer.giveUpEventually();
  }

  private close(error?: Error): void {
    if (this.isClosed) return;
    this.state = 'closed';
    this.closeError = error;
    this.unsent.clear();
    this.unread.length = 0;
    this.graceTimer?.cancel();
    this.retransmissionTimer?.cancel();
    this.withdrawCleanup();
    this.fabric.connections.delete(this);
    this.announceClose();
  }

  private announceClose(): void {
    const { events } = this;
    if (events !== undefined) this.lifetime.after(0, () => events.closed(this.closeError));
  }
}
