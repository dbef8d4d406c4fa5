import { connect, createAdmin } from '@varve/client';
import { S3Server } from '@varve/testing';
import { afterAll, vi } from 'vitest';
import { TableTools } from '../../../src/clients/table-tools.ts';
import { Standalone } from '../../../src/standalone.ts';

export const TABLE = {
  'storage.class': 'tiered',
  'local.retention.ms': 0,
  'table.enable': true,
  'table.freshness.ms': '2s',
  'table.delta.enable': true,
};

export const s3 = await S3Server.start();
export const tools = await TableTools.start(s3.environment());

/** Two standalone servers, which the tests share: one with its own folder for a store, and one with S3. */
export const [onFolder, onS3] = await Promise.all([
  startServer([]),
  startServer(['--object-store', `s3://${s3.bucket}/standalone`]),
]);

afterAll(async () => {
  tools.stop();
  await Promise.all([onFolder.close(), onS3.close()]);
  await s3.stop();
});

async function startServer(args) {
  const server = await Standalone.start({ env: s3.environment(), args });
  const client = await connect(server.pulsarUrl, { onWarning: () => {} });
  const close = () => client.close().then(() => server.kill());
  return { server, client, close, url: server.httpUrl, admin: createAdmin(server.httpUrl) };
}

/** Resolves once the check has passed. */
export function soon(check) {
  return vi.waitFor(check, { timeout: 90_000, interval: 500 });
}

/** The table's metadata, as the catalog gives it. */
export async function metadataOf(url, table) {
  const response = await fetch(
    `${url}/iceberg/v1/public/namespaces/default/tables/${encodeURIComponent(table)}`,
  );
  return (await response.json()).metadata;
}

/** How many records and files its last snapshot has. */
export async function totalsOf(url, table) {
  const summary = (await metadataOf(url, table)).snapshots.at(-1)?.summary ?? {};
  return { records: Number(summary['total-records'] ?? 0), files: Number(summary['total-data-files'] ?? 0) };
}
