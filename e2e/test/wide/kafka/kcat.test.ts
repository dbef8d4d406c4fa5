import { afterAll, describe, expect, test } from 'vitest';
import { GRANTED_ROLE, KafkaServers, OTHER_NAMESPACE } from '../../../src/clients/kafka/servers.ts';
import { fileWith } from '../../support/file-with.ts';
import { runKcat } from '../../support/kcat.ts';

// Debian's kcat has an old librdkafka, which quietly gives up a feature unless exact old API versions are offered.

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'];
const TO_THE_END = ['-e', '-q', '-X', 'fetch.wait.max.ms=50'];

const servers = new KafkaServers();
const address = await servers.shared();
afterAll(() => servers.close());

const kcat = (...args: string[]) => runKcat(address, ...args);

function produce(topic: string, lines: string, ...args: string[]): Promise<string> {
  return kcat('-P', '-t', topic, ...args, '-l', fileWith(lines));
}

function consume(topic: string, ...args: string[]): Promise<string> {
  return kcat('-C', '-t', topic, ...TO_THE_END, ...args);
}

describe.concurrent('kcat', { timeout: 120_000 }, () => {
  test.each(CODECS)('it compresses with %s', async (codec) => {
    const lines = `${'a'.repeat(500)}\n`.repeat(10);
    const log = await produce(codec, lines, '-X', `compression.codec=${codec}`, '-d', 'msg');
    expect(log).toMatch(new RegExp(`Produce MessageSet.*MsgVersion 2.* ${codec}\\)`));
    expect(await consume(codec, '-X', 'check.crcs=true')).toBe(lines);
  });

  test('keys, headers and null values come back, from an idempotent producer', async () => {
    await produce(
      'contents',
      'a:one\nb:\n',
      '-K:',
      '-Z',
      '-H',
      'colour=red',
      '-X',
      'enable.idempotence=true',
    );
    const printed = await consume('contents', '-Z', '-f', '%o %k %s %h\n');
    expect(printed).toBe('0 a one colour=red\n1 b NULL colour=red\n');
  });

  test('it lists the broker and a topic, and finds offsets by time and from the end', async () => {
    await produce('places', '0\n1\n');
    await produce('places', '2\n3\n');
    const { brokers, topics } = JSON.parse(await kcat('-L', '-J', '-t', 'places'));
    expect(brokers).toMatchObject([{ name: address }]);
    expect(topics).toMatchObject([
      { topic: 'places', partitions: [{ partition: 0, leader: brokers[0].id }] },
    ]);

    const time = await consume('places', '-o', '2', '-c', '1', '-f', '%T');
    expect(await kcat('-Q', '-t', `places:0:${time}`)).toBe('places [0] offset 2\n');
    expect(await consume('places', '-o', '-1')).toBe('3\n');
  });

  test('a group goes on from where it committed', async () => {
    const readInGroup = () =>
      kcat('-G', 'readers', '-X', 'auto.offset.reset=earliest', ...TO_THE_END, 'shared');
    await produce('shared', '0\n1\n');
    expect(await readInGroup()).toBe('0\n1\n');
    await produce('shared', '2\n');
    expect(await readInGroup()).toBe('2\n');
  });

  test('transactions are refused', async () => {
    await expect(produce('ledger', '0\n', '-X', 'transactional.id=ledger')).rejects.toThrow(
      /does not support transactions/,
    );
  });

  test('PLAIN signs in over TLS, and a bad token does not', async () => {
    const secure = await servers.secure();
    const login = (token: string): string[] => {
      const settings = {
        'security.protocol': 'SASL_SSL',
        'ssl.ca.location': secure.authorityFile,
        'sasl.mechanism': 'PLAIN',
        'sasl.username': OTHER_NAMESPACE,
        'sasl.password': token,
      };
      return ['-b', secure.address, ...Object.entries(settings).flatMap((pair) => ['-X', pair.join('=')])];
    };
    const granted = login(servers.signer.token(GRANTED_ROLE));
    await produce('guarded', 'secret\n', ...granted);
    expect(await consume('guarded', ...granted)).toBe('secret\n');
    await expect(kcat('-L', '-m', '3', ...login('nonsense'))).rejects.toThrow(/SASL authentication error/);
  });
});

test('no server logged an error', () => {
  expect(servers.errors).toEqual([]);
});
