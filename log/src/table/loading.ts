import { loadCodec } from '@varve/protocol/compression';

// A process with no table loads none of this. A simulation cannot wait for a real import, so each is made only once.
let parquet: Promise<typeof import('./parquet/index.ts')> | undefined;
let rounds: Promise<typeof import('./rounds.ts')> | undefined;

export function loadParquet(): NonNullable<typeof parquet> {
  parquet ??= import('./parquet/index.ts');
  return parquet;
}

export function loadRounds(): NonNullable<typeof rounds> {
  rounds ??= import('./rounds.ts');
  return rounds;
}

export async function loadTableCode(): Promise<void> {
  await Promise.all([loadParquet(), loadRounds(), loadCodec('zstd')]);
}
