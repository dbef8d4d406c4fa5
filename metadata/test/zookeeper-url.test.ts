import { SetupError } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseZooKeeperUrl } from '../src/zookeeper/index.ts';

test('a URL names servers and a root', () => {
  expect(parseZooKeeperUrl('zk://zk-0.zk:2181,127.0.0.1:2182,[::1]:2183/apps/varve/')).toEqual({
    servers: [
      { host: 'zk-0.zk', port: 2181 },
      { host: '127.0.0.1', port: 2182 },
      { host: '::1', port: 2183 },
    ],
    root: '/apps/varve',
  });
});

test.each([
  ['', 'does not start with zk://'],
  ['http://a:1/varve', 'does not start with zk://'],
  ['zk://a:1', 'names no root'],
  ['zk://a:1/', 'names no root'],
  ['zk://a:1/x/../y', 'not a plain path'],
  ['zk://a:1/x?timeout=1', 'not a plain path'],
  ['zk://a:1/x\ny', 'not a plain path'],
  [`zk://a:1/${'x'.repeat(128)}`, 'over 128 characters'],
  ['zk://a:1/zookeeper/x', 'keeps for itself'],
  ['zk:///varve', 'not HOST:PORT'],
  ['zk://a/varve', 'not HOST:PORT'],
  ['zk://a:0/varve', 'not HOST:PORT'],
  ['zk://a:65536/varve', 'not HOST:PORT'],
  ['zk://a:1,/varve', 'not HOST:PORT'],
])('%j is refused in one line', (url, fault) => {
  const parse = () => parseZooKeeperUrl(url);
  expect(parse).toThrow(SetupError);
  expect(parse).toThrow(fault);
  expect(parse).toThrow(/^[^\n]+; write it as zk:[^\n]+$/);
});
