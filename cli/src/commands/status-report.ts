import type { BookieState, RepairState } from '@varve/bookie/cluster';
import type { BrokerStatus } from '@varve/broker';
import { formatAddress } from '@varve/runtime';
import Table from 'cli-table3';
import prettyBytes from 'pretty-bytes';
import type { ClusterStatus } from '../cluster-status.ts';

const UNKNOWN = '-';
const BORDERS = ['top', 'bottom', 'left', 'right', 'mid', 'middle'];
const JOINTS = [
  'top-mid',
  'top-left',
  'top-right',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
  'left-mid',
  'mid-mid',
  'right-mid',
];

/** For people. */
export function describeStatus({ brokers, bookies, repair }: ClusterStatus): string {
  return [
    brokers.length > 0
      ? table(['BROKER', 'ADDRESS', 'ZONE', 'STATE', 'BUNDLES', 'LOAD'], brokers.map(brokerRow))
      : 'No broker is running.',
    bookies.length > 0
      ? table(['BOOKIE', 'ADDRESS', 'ZONE', 'STATE', 'USED', 'FREE'], bookies.map(bookieRow))
      : 'No bookie has joined.',
    repairLines(repair).join('\n'),
  ].join('\n\n');
}

function brokerRow({ id, pulsarUrl, zone = UNKNOWN, state, bundles, load }: BrokerStatus): string[] {
  return [id, pulsarUrl, zone, state, String(bundles), load.toFixed(0)];
}

function bookieRow({ name, address, zone = UNKNOWN, state, usedBytes, freeBytes }: BookieState): string[] {
  return [name, address ? formatAddress(address) : UNKNOWN, zone, state, size(usedBytes), size(freeBytes)];
}

function repairLines({
  idle,
  waitingLedgers,
  holdups,
  unexamined,
  awaited,
  copiedBytes,
  ledgersWithLostEntries: lost,
}: RepairState): string[] {
  if (idle) return ['Repair has nothing to do.'];
  return [
    `Repair has ${ledgers(waitingLedgers)} waiting, and has copied ${size(copiedBytes)}.`,
    ...holdups.map((holdup) => `  ${ledgers(holdup.ledgers)}: ${holdup.reason}`),
    ...unexamined.map((cause) => `  Ledgers are yet to be examined: ${cause}`),
    ...awaited.map((name) => `  ${name} is down, and within its grace period`),
    ...(lost.length > 0 ? [`  Entries are lost in ledgers ${lost.join(', ')}`] : []),
  ];
}

function ledgers(count: number): string {
  return `${count} ${count === 1 ? 'ledger' : 'ledgers'}`;
}

function size(bytes: number | undefined): string {
  return bytes === undefined ? UNKNOWN : prettyBytes(bytes, { binary: true });
}

function table(head: string[], rows: string[][]): string {
  const chars = Object.fromEntries([...BORDERS, ...JOINTS].map((part) => [part, '']));
  const drawn = new Table({
    head,
    chars,
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 2 },
  });
  drawn.push(...rows);
  return drawn.toString().replace(/ +$/gm, '');
}
