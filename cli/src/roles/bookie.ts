import { resolve } from 'node:path';
import { serveBookie } from '@varve/bookie';
import { Bookie } from '@varve/bookie/node';
import { serveHttp } from '@varve/broker/http';
import { clusterIdOf } from '@varve/metadata';
import { formatAddress, type Runtime, type Teardown } from '@varve/runtime';
import type { BookieConfig } from '../config/bookie-options.ts';
import { joinMetadata } from './cluster-member.ts';
import { advertised, listenOn, type RunningRole } from './role.ts';

/** A storage node. While ZooKeeper is away it waits, live but not ready (M1). */
export async function startBookie(
  runtime: Runtime,
  config: BookieConfig,
  teardown: Teardown,
): Promise<RunningRole> {
  const records = joinMetadata(runtime, config, teardown);

  let ready = false;
  const http = await listenOn(config, 'http-port', (address) =>
    serveHttp(address, { logger: runtime.logger, isReady: () => ready }),
  );
  teardown.add(() => http.close());

  const dataDirectory = resolve(config['data-dir']);
  const bookie = await Bookie.open(runtime, records, {
    name: config.name,
    dataDirectory,
    journalDirectory: config['journal-dir'] && resolve(config['journal-dir']),
    whenWiped: 'rejoin',
  });
  teardown.add(() => bookie.close());

  const identity = { clusterId: await clusterIdOf(records, runtime.random), bookieName: bookie.id.name };
  const listener = await listenOn(config, 'bookie-port', (address) =>
    serveBookie(runtime, address, identity, bookie),
  );
  teardown.add(() => listener.close());
  const address = advertised(config, 'bookie', listener.address);
  await bookie.announce({ address, zone: config.zone });
  ready = true;

  const httpUrl = `http://${formatAddress(advertised(config, 'http', http.address))}`;
  return {
    title: `Varve bookie ${bookie.id.name}`,
    details: { Bookie: formatAddress(address), HTTP: httpUrl, Data: dataDirectory },
  };
}
