import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { nkeys } from 'nats';
import { describe, expect, test } from 'vitest';
import { admin, client, nats, natsServer, natsUrl, server, soon } from './stage.ts';

/** Stands between a connector and its server. While it is frozen, it passes nothing on. */
async function relayTo({ port }, onTestFinished) {
  const relay = { isFrozen: false, sockets: new Set(), dropped: '' };
  const listener = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    relay.sockets.add(near);
    near.on('data', (bytes) => {
      if (relay.isFrozen) relay.dropped += bytes;
      else far.write(bytes);
    });
    far.on('data', (bytes) => relay.isFrozen || near.write(bytes));
    for (const socket of [near, far]) {
      socket.on('error', () => {});
      socket.on('close', () => {
        relay.sockets.delete(near);
        for (const each of [near, far]) each.destroy();
      });
    }
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  relay.cut = () => {
    for (const socket of relay.sockets) socket.destroy();
  };
  onTestFinished(() => {
    listener.close();
    relay.cut();
  });
  return Object.assign(relay, { address: `127.0.0.1:${listener.address().port}` });
}

async function natsSink(name, url, more = {}) {
  await nats.addStream(name);
  const definition = { kind: 'jetstream-sink', topic: name, url, stream: name, subject: `${name}.x` };
  await admin.connectors.create(name, { ...definition, ...more });
}

const running = (name) =>
  soon(async () => expect(await admin.connectors.get(name)).toMatchObject({ state: 'running' }));

describe.concurrent('a link to NATS', () => {
  test('is opened again if it is lost while an idle sink checks it', async ({ onTestFinished }) => {
    const relay = await relayTo(natsServer, onTestFinished);
    await natsSink('idle', `nats://${relay.address}`);
    await running('idle');
    relay.isFrozen = true;
    await soon(() => expect(relay.dropped).toContain('PING'));
    relay.cut();
    relay.isFrozen = false;
    await (await client.producer('idle')).send('after');
    await soon(async () => expect(await nats.countOf('idle')).toBe(1));
  });

  test('takes a .creds file however its lines end, and says what else is wrong', async () => {
    const failing = (reason) =>
      soon(async () => expect((await admin.connectors.get('creds')).failure).toContain(reason));
    await natsSink('creds', `tls://${natsServer.address}`, { credentials: 'junk' });
    await failing('it does not offer TLS');
    await admin.connectors.set('creds', { url: natsUrl });
    await failing('the credentials are not the text of a .creds file');
    const seed = Buffer.from(nkeys.createUser().getSeed()).toString();
    const block = (name, text) => [`-----BEGIN ${name}-----`, text, `------END ${name}------`];
    const lines = [...block('NATS USER JWT', 'a.b.c'), '', ...block('USER NKEY SEED', seed)];
    await admin.connectors.set('creds', { credentials: lines.join('\r\n') });
    await running('creds');
    expect(server.output + JSON.stringify(await admin.connectors.get('creds'))).not.toContain(seed);
  });

  test('leaves no socket open to a server that never greets it', async ({ onTestFinished }) => {
    const relay = await relayTo(natsServer, onTestFinished);
    relay.isFrozen = true;
    await natsSink('silent', `nats://${relay.address}`);
    await soon(() => expect(relay.sockets.size).toBe(1));
    await admin.connectors.delete('silent');
    await soon(() => expect(relay.sockets.size).toBe(0));
  });
});
