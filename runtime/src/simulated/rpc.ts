import { type Address, formatAddress } from '../address.ts';
import { type Deferred, deferred } from '../deferred.ts';
import { hasCode, toError } from '../errors.ts';
import { FRAME_PREFIX_BYTES, FrameReader } from '../frame-reader.ts';
import type { Connection, Listener } from '../network.ts';
import {
  checkMessage,
  dispatchCall,
  MAX_RPC_BYTES,
  type Rpc,
  type RpcClient,
  RpcError,
  type RpcServer,
  type RpcService,
  unanswered,
} from '../rpc.ts';
import type { Runtime } from '../runtime.ts';

type World = Pick<Runtime, 'clock' | 'network'>;

interface Envelope {
  readonly callId: number;
  readonly method?: string;
  readonly message?: unknown;
  readonly error?: string;
}

/** Calls as JSON over the process's own network, so that they meet all of its faults. */
export function simulatedRpc(world: World): Rpc {
  return {
    serve: (address, server) => serve(world, address, server),
    connect: (address, service) => connect(world, address, service),
  };
}

async function serve<Service extends RpcService>(
  { network }: World,
  address: Address,
  server: RpcServer<Service>,
): Promise<Listener> {
  const open = new Set<Connection>();
  const listener = await network.listen(address, (connection) => {
    const answer = ({ callId, method = '', message }: Envelope): void =>
      void dispatchCall(server, method, message).then(
        (reply) => send(connection, { callId, message: reply }),
        (error: unknown) => send(connection, { callId, error: toError(error).message }),
      );
    open.add(connection);
    receive(connection, answer, () => open.delete(connection));
  });
  return {
    address: listener.address,
    close(): void {
      listener.close();
      for (const connection of open) connection.end();
    },
  };
}

function connect<Service extends RpcService>(
  world: World,
  address: Address,
  service: Service,
): RpcClient<Service> {
  let channel: Channel | undefined;
  let closed = false;
  return {
    async call(method, request, timeoutMs) {
      if (closed) throw unanswered('RPC_NO_REPLY', formatAddress(address), 'the client is closed');
      if (!channel || channel.failed) channel = new Channel(world, address, timeoutMs);
      return checkMessage(service, method, 'reply', await channel.call(method, request, timeoutMs));
    },
    close(): void {
      closed = true;
      channel?.fail('the client is closed');
    },
  };
}

class Channel {
  failed = false;
  private readonly calls = new Map<number, Deferred<unknown>>();
  private readonly connection = deferred<Connection>();
  private lastCallId = 0;

  constructor(
    private readonly world: World,
    private readonly address: Address,
    connectTimeoutMs: number,
  ) {
    world.network.connect(address, connectTimeoutMs).then(
      (connection) => {
        const closed = (): void => this.fail('the connection closed');
        receive(connection, (reply) => this.settle(reply), closed);
        this.connection.resolve(connection);
      },
      (error: unknown) => this.fail(error),
    );
  }

  call(method: string, message: unknown, timeoutMs: number): Promise<unknown> {
    const callId = ++this.lastCallId;
    const reply = deferred<unknown>();
    const late = (): void =>
      reply.reject(unanswered('RPC_NO_REPLY', formatAddress(this.address), `${timeoutMs} ms passed`));
    const deadline = this.world.clock.after(timeoutMs, late);
    this.calls.set(callId, reply);
    void this.connection.promise.then((connection) => send(connection, { callId, method, message }));
    return reply.promise.finally(() => {
      deadline.cancel();
      this.calls.delete(callId);
    });
  }

  fail(cause: unknown): void {
    this.failed = true;
    const code = hasCode(cause, 'ECONNREFUSED') ? 'RPC_REFUSED' : 'RPC_NO_REPLY';
    for (const call of this.calls.values()) call.reject(unanswered(code, formatAddress(this.address), cause));
    void this.connection.promise.then((connection) => connection.destroy());
  }

  private settle({ callId, message, error }: Envelope): void {
    const call = this.calls.get(callId);
    if (error === undefined) call?.resolve(message);
    else call?.reject(new RpcError('RPC_FAILED', error));
  }
}

function send(connection: Connection, envelope: Envelope): void {
  const text = JSON.stringify(envelope);
  const frame = Buffer.allocUnsafe(FRAME_PREFIX_BYTES + Buffer.byteLength(text));
  frame.writeUInt32BE(frame.write(text, FRAME_PREFIX_BYTES));
  connection.write(frame);
}

function receive(connection: Connection, each: (envelope: Envelope) => void, closed: () => void): void {
  const frames = new FrameReader(MAX_RPC_BYTES);
  const data = (chunk: Buffer): void => {
    frames.push(chunk);
    for (let frame = frames.next(); frame; frame = frames.next()) each(JSON.parse(frame.toString()));
  };
  connection.start({ data, drained: () => {}, closed });
}
