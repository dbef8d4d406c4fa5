import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { temporaryDirectory } from '@varve/testing';
import { beforeAll, describe, expect, test } from 'vitest';
import { metadataUrlOf } from '../../../src/cluster/cluster-node.ts';
import { Standalone } from '../../../src/standalone.ts';
import { fileWith } from '../../support/file-with.ts';
import { expectOneLine } from '../../support/run-to-end.ts';
import { varve } from '../../support/varve.ts';
import { backUp, recordsAt, zooKeeper } from './setting.ts';

const VERSION_AT = 8;
const END_FRAME_BYTES = 9;

const withByte = (bytes: Buffer, at: number, value: number) => Buffer.from(bytes).fill(value, at, at + 1);

describe('a restore names its file, and writes nothing, if that', () => {
  const metadataUrl = metadataUrlOf([zooKeeper], 'untouched');
  let whole: Buffer;
  beforeAll(async () => {
    const server = await Standalone.start();
    await server.stop();
    whole = readFileSync(await backUp('--data-dir', server.dataDirectory));
  });

  async function expectRefused(file: string, cause: string, remedy: string): Promise<void> {
    const outcome = await varve('restore', file, '--metadata', metadataUrl);
    expectOneLine(outcome, `cannot restore ${file}: `, remedy);
    expect(outcome.stderr).toContain(cause);
    expect(await recordsAt(metadataUrl)).toEqual(new Map());
  }

  test.concurrent.each([
    ['is cut short', () => whole.subarray(0, whole.length >> 1), 'cut short'],
    ['lacks only its end', () => whole.subarray(0, -END_FRAME_BYTES), 'cut short'],
    ['is altered', () => withByte(whole, whole.indexOf('standalone'), 0x7e), 'damaged after byte'],
    ['is empty', () => Buffer.alloc(0), 'is empty'],
    ['is of another kind', () => gzipSync(whole), 'not a Varve backup'],
    ['has a newer format', () => withByte(whole, VERSION_AT, 2), 'version 2'],
  ])('%s', async (_, contents, cause) => {
    const file = fileWith(contents(), 'bad.backup');
    await expectRefused(file, cause, 'nothing was written');
  });

  test('is a directory', () => expectRefused(temporaryDirectory(), 'EISDIR', 'a file from varve backup'));
});
