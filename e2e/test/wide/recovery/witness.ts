import { type Client, type ClientOptions, connect } from '@varve/client';
import { expect } from 'vitest';
import { readAll } from '../../support/messages.ts';

const PADDED_LENGTH = 500;

export interface Receipt {
  readonly id: string;
  readonly text: string;
}

/** A user who remembers every receipt. Each call has a connection of its own, so servers may come and go. */
export class Witness {
  private readonly receipts = new Map<string, Receipt[]>();

  constructor(
    public serviceUrl: string,
    private readonly options: ClientOptions = {},
  ) {}

  /** In order. Until something is lost, a receipt's index is its offset. */
  receiptsOf(topic: string): Receipt[] {
    return this.receipts.get(topic) ?? [];
  }

  /** One at a time, so that each message is an entry, and is fsynced, by itself. */
  publish(topic: string, count: number): Promise<void> {
    const receipts = this.receiptsOf(topic);
    this.receipts.set(topic, receipts);
    return this.withClient(async (client) => {
      const producer = await client.producer(topic, { batching: false });
      for (let sent = 0; sent < count; sent++) {
        const text = `<${topic} ${receipts.length}>`.padEnd(PADDED_LENGTH, '.');
        const id = String(await producer.send(text));
        expect(receipts.map((receipt) => receipt.id)).not.toContain(id);
        receipts.push({ id, text });
      }
    });
  }

  /** All that a new reader gets. */
  read(topic: string): Promise<Receipt[]> {
    return this.withClient(async (client) => {
      return (await readAll(await client.reader(topic))).map(asReceipt);
    });
  }

  /** Acknowledges the messages at these indexes, for a subscription that starts at the earliest. */
  acknowledge(topic: string, indexes: readonly number[]): Promise<void> {
    const wanted = new Set(indexes.map((index) => this.receiptsOf(topic)[index].id));
    return this.withClient(async (client) => {
      const consumer = await client.consumer(topic, { subscription: 'billing', start: 'earliest' });
      while (wanted.size > 0) {
        const message = await consumer.receive();
        if (wanted.delete(String(message.id))) consumer.ack(message);
      }
      await consumer.flush();
    });
  }

  /** What that subscription is sent, through the last receipt. It would wait for ever if that had vanished. */
  backlog(topic: string): Promise<Receipt[]> {
    const last = this.receiptsOf(topic).at(-1);
    return this.withClient(async (client) => {
      const consumer = await client.consumer(topic, { subscription: 'billing' });
      const signal = AbortSignal.timeout(60_000);
      const backlog = [];
      while (backlog.at(-1)?.id !== last.id) backlog.push(asReceipt(await consumer.receive({ signal })));
      return backlog;
    });
  }

  private async withClient<T>(use: (client: Client) => Promise<T>): Promise<T> {
    const client = await connect(this.serviceUrl, { ...this.options, onWarning() {} });
    return use(client).finally(() => client.close());
  }
}

function asReceipt({ id, data }): Receipt {
  return { id: String(id), text: String(data) };
}
