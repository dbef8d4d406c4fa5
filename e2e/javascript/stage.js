import { readFileSync } from 'node:fs';
import { order } from './control.js';

let stageCount = 0;

/** What a scenario plays with: a server, and a topic and a group of its own. */
export class Stage {
  number = ++stageCount;
  topic = `topic-${this.number}`;
  groupId = `group-${this.number}`;
  endings = [];

  constructor(address) {
    this.address = address;
  }

  /** Changes to the server that has TLS and takes tokens. Resolves to what a client needs there. */
  async useSecureServer() {
    const [address, authorityFile] = (await order('secure')).split('\n');
    this.address = address;
    return { tls: { ca: readFileSync(authorityFile) }, token: await order('token', 'app', 3600) };
  }

  afterwards(ending) {
    this.endings.push(ending);
  }

  async close() {
    await Promise.allSettled(this.endings.map((ending) => ending()));
  }
}
