import { type Address, type Connection, FrameReader, type Listener, sleep } from '@varve/runtime';
import { type SimulatedProcess, Simulation } from '@varve/runtime/simulated';
import { type BookieService, serveBookie } from '../../src/index.ts';
import { decodeReply, encodeRequest, MAX_FRAME_BYTES, type Reply } from '../../src/wire/messages.ts';
import { RemoteBookie } from '../../src/wire/remote-bookie.ts';

export const ADDRESS: Address = { host: 'bookie', port: 3181 };
export const IDENTITY = { clusterId: 'c1', bookieName: 'b1' };
export const HELLO = Buffer.concat(encodeRequest(0, { kind: 'hello', ...IDENTITY }));
export const TIMEOUT_MS = 2000;
export const ASK_MARK = { incarnation: 1, ledgerId: 1, fence: false };
export const MARK = 7;

/** A connection that sends whatever a story likes. */
export interface RawClient {
  readonly connection: Connection;
  readonly replies: Reply[];
  closed: boolean;
}

/** A served bookie whose answers a story chooses, and clients for it. */
export class WireStage {
  readonly bookie: BookieService = {
    add: async () => {},
    read: async () => ({ kind: 'absent' }),
    lastConfirmed: async () => MARK,
    publishConfirmed: async () => {},
  };
  readonly server: SimulatedProcess;
  readonly client: SimulatedProcess;

  constructor(readonly simulation: Simulation) {
    this.server = simulation.machine(ADDRESS.host).start();
    this.client = simulation.machine('client').start();
  }

  serve(address = ADDRESS): Promise<Listener> {
    return serveBookie(this.server, address, IDENTITY, this.bookie);
  }

  remote(hello = IDENTITY): RemoteBookie {
    return new RemoteBookie(this.client, hello, ADDRESS, TIMEOUT_MS);
  }

  async connectRaw(): Promise<RawClient> {
    const connection = await this.client.network.connect(ADDRESS, TIMEOUT_MS);
    const raw: RawClient = { connection, replies: [], closed: false };
    const frames = new FrameReader(MAX_FRAME_BYTES);
    connection.start({
      data: (chunk) => {
        frames.push(chunk);
        for (let frame = frames.next(); frame; frame = frames.next())
          raw.replies.push(decodeReply(frame).message);
      },
      drained: () => {},
      closed: () => {
        raw.closed = true;
      },
    });
    return raw;
  }

  wait(delayMs: number): Promise<void> {
    return sleep(this.simulation.clock, delayMs);
  }
}

export function story(tell: (stage: WireStage) => Promise<void>, seed = 1): Promise<void> {
  const simulation = new Simulation(seed);
  return simulation.run(() => tell(new WireStage(simulation)));
}
