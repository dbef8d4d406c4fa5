import { writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { MiB, SetupError } from '@varve/runtime';
import { temporaryDirectory } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { bookieSchema } from '../src/config/bookie-options.ts';
import { type StandaloneConfig, standaloneSchema } from '../src/config/broker-options.ts';
import { type Environment, loadConfig } from '../src/config/load-config.ts';

function fileWith(content: string | Buffer): string {
  const path = join(temporaryDirectory(), 'varve.yaml');
  writeFileSync(path, content);
  return path;
}

function load(flags: Record<string, unknown>, environment: Environment = {}): Promise<StandaloneConfig> {
  return loadConfig(standaloneSchema, flags, environment);
}

const loadFile = (content: string | Buffer): Promise<StandaloneConfig> => load({ config: fileWith(content) });

async function expectRefusal(attempt: Promise<unknown>, message: RegExp): Promise<void> {
  await expect(attempt).rejects.toThrow(SetupError);
  await expect(attempt).rejects.toThrow(message);
}

describe('sources', () => {
  test('with none, the defaults are the documented ones', async () => {
    expect(await load({})).toEqual({
      'data-dir': 'data',
      bind: '127.0.0.1',
      'pulsar-port': 6650,
      'kafka-port': 9092,
      'http-port': 8080,
      'log-level': 'info',
      'max-message-bytes': 5 * MiB,
      'metrics-topics': 100,
      'token-role-claim': 'sub',
      'super-users': [],
      monitors: [],
      'max-role-connections': 10_000,
      'allowed-hosts': [],
      set: {},
    });
    const bookie = await loadConfig(bookieSchema, { metadata: 'zk://a:1/b', 'data-dir': 'd' }, {});
    expect(bookie).toMatchObject({ 'bookie-port': 3181, 'http-port': 8000 });
  });

  test('flags win over variables, and variables over the file', async () => {
    const config = fileWith('pulsar-port: 1\nhttp-port: 1\nbookie-port: 1\n');
    const loaded = await load(
      { config, 'pulsar-port': '3' },
      { VARVE_PULSAR_PORT: '2', VARVE_HTTP_PORT: '2' },
    );
    expect(loaded).toMatchObject({ 'pulsar-port': 3, 'http-port': 2, 'bookie-port': 1 });
  });

  test('topic settings are merged one by one, in that order, with their units', async () => {
    const config = fileWith('set:\n  retention.ms: 1h\n  segment.ms: 1h\n  segment.bytes: 1MiB\n');
    const loaded = await load(
      { config, set: ['retention.ms=9s', 'retention.ms = 3s'] },
      { VARVE_SET: 'retention.ms=2s, segment.ms=2s,' },
    );
    expect(loaded.set).toEqual({ 'retention.ms': 3000, 'segment.ms': 2000, 'segment.bytes': MiB });
  });

  test('--config wins over VARVE_CONFIG', async () => {
    const environment = { VARVE_CONFIG: fileWith('http-port: 1') };
    expect(await load({}, environment)).toMatchObject({ 'http-port': 1 });
    expect(await load({ config: fileWith('http-port: 2') }, environment)).toMatchObject({ 'http-port': 2 });
  });

  test('an empty variable counts as not set, but an empty flag is refused', async () => {
    expect(await load({}, { VARVE_DATA_DIR: '', VARVE_CONFIG: '' })).toEqual(await load({}));
    await expectRefusal(load({ 'data-dir': '' }), /--data-dir cannot be ""; give it a value/);
    await expectRefusal(load({ config: '' }), /--config cannot be ""/);
  });

  test('a fault is blamed on its source, even when another overrides it', async () => {
    await expectRefusal(
      load({ 'http-port': '1' }, { VARVE_HTTP_PORT: 'web' }),
      /^VARVE_HTTP_PORT cannot be "web"; use a whole/,
    );
    await expectRefusal(
      load({ config: fileWith('bind: a:1'), bind: 'b' }),
      /^"bind" in .*varve\.yaml cannot be "a:1"; .*no port/,
    );
  });

  test.for([
    ['VARVE_DATADIR', 'VARVE_DATA_DIR'],
    ['VARVE_data_dir', 'VARVE_DATA_DIR'],
    ['VARVE_PULSAR_PROT', 'VARVE_PULSAR_PORT'],
    ['VARVE_SETS', 'VARVE_SET'],
  ] as const)('the variable %s is taken for a slip of %s', async ([given, meant]) => {
    await expectRefusal(
      load({}, { [given]: '1' }),
      new RegExp(`^${given} is not a setting; did you mean ${meant}\\?$`),
    );
  });

  test.for([
    'VARVE_HOME',
    'VARVE_SEED',
    'VARVE_PORT',
    'VARVE_SERVICE_HOST',
    'VARVE_PORT_6650_TCP',
    'VARVE_METADATA',
  ])('the variable %s is left to whoever set it', async (variable) =>
    expect(await load({}, { [variable]: 'x' })).toEqual(await load({})),
  );
});

describe('values', () => {
  test('text in a file stays as it was typed', async () => {
    for (const text of ['007', '1.10', '1e3', '0x1F', 'true', '2024-01-02', 'C:\\varve\\new']) {
      expect(await loadFile(`data-dir: ${text}`)).toMatchObject({ 'data-dir': text });
    }
  });

  test('~ is the home directory, at the start of a path only', async () => {
    expect(await loadFile('data-dir: ~/varve\njournal-dir: ~a/~')).toMatchObject({
      'data-dir': `${homedir()}/varve`,
      'journal-dir': '~a/~',
    });
  });

  test('an IPv6 address may have brackets or not', async () => {
    expect(await load({ bind: '[::1]', advertise: '::1' })).toMatchObject({ bind: '::1', advertise: '::1' });
  });

  test.for<[Record<string, unknown>, RegExp]>([
    [{ 'max-message-bytes': '15MiB' }, /from 1024 to 14680064/],
    [{ 'log-level': 'loud' }, /use debug, info, warn, error or silent/],
    [{ advertise: 'pulsar://host' }, /use a host name/],
    [{ set: ['retention.ms'] }, /--set has "retention.ms"; write key=value/],
    [{ set: ['retention.ms='] }, /retention.ms in --set cannot be ""/],
    [{ set: ['retention.ms=1,000'] }, /--set has "000"/],
    [{ set: ['compression=zstd'] }, /not a topic setting; use one of retention.ms, /],
    [{ set: ['__proto__=1'] }, /"__proto__" in --set is not a topic setting/],
  ])('%j is refused', ([flags, message]) => expectRefusal(load(flags), message));
});

describe('a file as people save it', () => {
  const CLEAN = 'data-dir: données\nhttp-port: 81\nset:\n  retention.ms: 1d\n';
  const utf16 = (text: string): Buffer => Buffer.from(text, 'utf16le');

  test.for<[string, string | Buffer]>([
    ['nothing unusual', CLEAN],
    ['a byte-order mark', `\uFEFF${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR alone', CLEAN.replaceAll('\n', '\r')],
    ['UTF-16', utf16(`\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`)],
    ['big-endian UTF-16', utf16(`\uFEFF${CLEAN}`).swap16()],
    ['UTF-16 with no mark', utf16(CLEAN)],
    ['no final newline', CLEAN.trimEnd()],
    ['comments and blank lines', `# Varve\n\n${CLEAN.replaceAll('\n', ' # why\n\n')}`],
    ['a comment in Latin-1', Buffer.concat([Buffer.from('# café\n', 'latin1'), Buffer.from(CLEAN)])],
    ['tabs after colons and at line ends', CLEAN.replaceAll(': ', ':\t').replaceAll('\n', '\t\n')],
    ['document markers', `%YAML 1.1\n---\n${CLEAN}...\n`],
    ['an empty second document', `---\n${CLEAN}---\n`],
    ['no-break spaces', CLEAN.replaceAll(' ', '\u00a0')],
    ['a level in capitals', `${CLEAN}log-level: INFO\n`],
    ['quoted numbers', CLEAN.replace('81', '"81"')],
    ['keys with no value', `${CLEAN}  segment.ms:\nadvertise:\njournal-dir: null\n`],
    ['settings as a list', CLEAN.replace('retention.ms: 1d', '- retention.ms=1d')],
    [
      'JSON',
      JSON.stringify({ 'data-dir': 'données', 'http-port': 81, set: { 'retention.ms': '1d' } }, null, '\t'),
    ],
  ])('with %s reads like a clean one', async ([, content]) => {
    expect(await loadFile(content)).toEqual(
      await load({ 'data-dir': 'données', 'http-port': '81', set: ['retention.ms=1d'] }),
    );
  });

  test.for(['', '\n', '\uFEFF', '# nothing yet\n', '---\n', 'set:\n'])(
    'holding just %j gives the defaults',
    async (content) => {
      expect(await loadFile(content)).toEqual(await load({}));
    },
  );

  test.for<[string, string | Buffer, RegExp]>([
    ['a key twice', 'http-port: 1\nbind: a\nhttp-port: 2\n', /at line 3 .*; give each key once/],
    [
      'a topic setting twice',
      'set:\n  segment.ms: 1d\n  segment.ms: 2d\n',
      /at line 3 .*; give each key once/,
    ],
    ['a tab for an indent', 'set:\n\tretention.ms: 1d\n', /at line 2 .*; indent with spaces/],
    ['a topic setting that is not indented', 'set:\nretention.ms: 1d\n', /indent it under "set:"/],
    ['a mistyped key', 'dataDir: a\n', /"dataDir" in .* is not a setting; did you mean data-dir\?/],
    ['a key of the prototype', '__proto__: a\n', /"__proto__" in .* is not a setting/],
    ['a properties file', 'http-port=81\n', /write one "key: value" on each line/],
    ['a list for a value', 'data-dir: [a, b]\n', /cannot be \["a","b"\]; give it as text/],
    ['a list of mappings for settings', 'set:\n  - retention.ms: 1d\n', /retention\.ms.*; write key=value/],
    ['a thousands separator', 'set:\n  retention.ms: 60.000\n', /retention.ms in .* cannot be "60.000"/],
    ['a path in Latin-1', Buffer.from('data-dir: données\n', 'latin1'), /write it in UTF-8/],
    ['backslashes in double quotes', 'data-dir: "C:\\data"\n', /at line 1 .*single quotes/],
    ['two documents', 'http-port: 1\n---\nhttp-port: 2\n', /second document at line 2/],
    ['an alias for nothing', 'data-dir: *home\n', /aliases/],
    ['an alias for itself', 'set: &a\n  retention.ms: *a\n', /aliases/],
    ['nesting without end', `set: ${'['.repeat(50_000)}`, /not valid YAML/],
    ['over 1 MiB', '#'.repeat(MiB + 1), /over 1 MiB/],
  ])('with %s is refused, with the cause and the remedy', async ([, content, message]) => {
    await expectRefusal(loadFile(content), message);
  });

  test('a folder for a file is refused', async () => {
    await expectRefusal(
      load({ config: temporaryDirectory() }),
      /cannot read the config file .*; check --config/,
    );
  });
});

test('a cleanup policy keeps its comma among other settings', async () => {
  const loaded = await load({}, { VARVE_SET: 'cleanup.policy=compact,delete,retention.ms=1s' });
  expect(loaded.set).toEqual({ 'cleanup.policy': 'compact,delete', 'retention.ms': 1000 });
  expect(await load({}, { VARVE_SET: 'cleanup.policy=delete,compact,retention.ms=1s' })).toEqual(loaded);
});
