import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '@varve/testing';

/** Resolves to the values to answer with. */
export type Obey = (order: string, values: readonly string[]) => Promise<readonly unknown[]>;

/** Takes orders from a program in any language. Each is a POST to `/ORDER`, with one value to a line both ways. */
export class OrderListener {
  private readonly server = createServer({ keepAliveTimeout: 0 });

  constructor(private readonly obey: Obey) {
    this.server.on('request', (request, response) => {
      this.answer(request).then(
        (body) => response.end(body),
        (error: unknown) => response.writeHead(500).end(String(error)),
      );
    });
  }

  /** Resolves to its URL. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, LOOPBACK), 'listening');
    return `http://${LOOPBACK}:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(request: IncomingMessage): Promise<string> {
    const body = await text(request);
    const answer = await this.obey(String(request.url).slice(1), body === '' ? [] : body.split('\n'));
    return answer.join('\n');
  }
}

export function refuseOrder(order: string): never {
  throw new Error(`there is no order ${order}`);
}
