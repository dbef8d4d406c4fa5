import type { Command, Frame, OutgoingCommand, ServerError } from '@varve/protocol/pulsar';
import { Backoff, deferred, sleep } from '@varve/runtime';
import type { World } from '../../world.ts';
import type { BrokerConnection } from './broker-connection.ts';
import type { PulsarClient } from './pulsar-client.ts';

/** On any other, an official client gives up, and the application sees the fault. */
const PASSING_ERRORS: readonly ServerError[] = [
  'serviceNotReady',
  'persistenceError',
  'producerBlockedQuotaExceededException',
  // A predecessor's connection is not known to be dead yet.
  'producerBusy',
  'consumerBusy',
];

/** A producer, a consumer or a reader. It stays attached to its topic's broker, as official ones do. */
export abstract class Handle {
  /** Set while it is attached. */
  protected connection: BrokerConnection | undefined;
  protected id: number;
  protected readonly world: World;
  private dismissal = deferred<string | undefined>();

  constructor(
    protected readonly client: PulsarClient,
    private readonly topicName: string,
  ) {
    this.id = client.newId();
    this.world = client.world;
  }

  async stayAttached(): Promise<never> {
    const { client, world } = this;
    const backoff = new Backoff(world.dice, 100, 2000);
    let assignedUrl: string | undefined;
    for (;;) {
      if (assignedUrl) world.coverage.count('assigned URL followed');
      const connection = await (assignedUrl
        ? client.connect(assignedUrl)
        : client.connectToOwner(this.topicName));
      assignedUrl = undefined;
      if (connection && (await this.attach(connection))) {
        backoff.reset();
        assignedUrl = await this.dismissal.promise;
      }
      if (!assignedUrl) await sleep(client.process.clock, backoff.nextDelayMs());
    }
  }

  /** Closes it, and so has it attach afresh. Its new id keeps out what is still on its way to the old one. */
  reopen(): void {
    const { connection } = this;
    if (!connection) return;
    connection.handlers.get(this.id)?.dismissed();
    void connection.request((requestId) => this.closing(requestId));
    this.id = this.client.newId();
  }

  protected abstract opening(requestId: number): OutgoingCommand;
  protected abstract closing(requestId: number): OutgoingCommand;
  protected abstract attached(connection: BrokerConnection): void;
  protected abstract receive(frame: Frame): void;

  protected refused(_error: ServerError): void {}

  private async attach(connection: BrokerConnection): Promise<boolean> {
    const { id } = this;
    const dismissal = deferred<string | undefined>();
    const dismissed = (assignedUrl?: string): void => {
      connection.handlers.delete(id);
      this.connection = undefined;
      dismissal.resolve(assignedUrl);
    };
    this.dismissal = dismissal;
    connection.handlers.set(id, { receive: (frame) => this.receive(frame), dismissed });
    const reply = await connection.request((requestId) => this.opening(requestId));
    if (!reply || reply.type === 'error') {
      dismissed();
      this.failed(connection, reply);
      return false;
    }
    if (!connection.handlers.has(id)) return true;
    this.connection = connection;
    this.attached(connection);
    return true;
  }

  private failed(connection: BrokerConnection, reply: Command | undefined): void {
    if (reply?.type !== 'error') {
      // The request may yet succeed.
      void connection.request((requestId) => this.closing(requestId));
    } else if (PASSING_ERRORS.includes(reply.error)) {
      this.refused(reply.error);
    } else {
      this.world.report('progress', `a client was refused for good, with ${reply.error}: ${reply.message}`);
    }
  }
}
