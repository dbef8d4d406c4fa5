import { resolve } from 'node:path';
import { type Port, startClusterBookie } from '@varve/bookie/cluster';
import { serveHttp } from '@varve/broker/http';
import { formatAddress, type Runtime, type Teardown } from '@varve/runtime';
import type { BookieConfig } from '../config/bookie-options.ts';
import { openControlPlane } from '../control-plane.ts';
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
  const { bookie, address, controlAddress, close } = await startClusterBookie(
    runtime,
    records,
    openControlPlane(),
    {
      name: config.name,
      zone: config.zone,
      dataDirectory,
      journalDirectory: config['journal-dir'] && resolve(config['journal-dir']),
      maxDiskBytes: config['max-disk-bytes'],
      minFreeBytes: config['min-free-bytes'],
      bookiePort: portOf(config, 'bookie'),
      controlPort: portOf(config, 'grpc'),
      tuning: { scrubIntervalMs: config['scrub-interval'] },
      repair: { graceMs: config['repair-grace'], bytesPerSecond: config['repair-rate'] },
    },
  );
  teardown.add(close);
  ready = true;

  return {
    title: `Varve bookie ${bookie.id.name}`,
    details: {
      Bookie: formatAddress(address),
      HTTP: `http://${formatAddress(advertised(config, 'http', http.address))}`,
      gRPC: formatAddress(controlAddress),
      Data: dataDirectory,
    },
  };
}

function portOf(config: BookieConfig, name: 'bookie' | 'grpc'): Port {
  return async (serve) => {
    const listener = await listenOn(config, `${name}-port`, serve);
    return { address: advertised(config, name, listener.address), close: () => listener.close() };
  };
}
