import { settingValue } from '../words.ts';
import { bytes, rate } from './units.ts';

/** One of `varve plan`'s. The broker checks it, and knows its default. */
export interface PlanOption {
  readonly name: string;
  readonly label: string;
  readonly choices?: readonly string[];
  /** Writes a default as it would be typed. */
  write?(value: number): string;
}

const time = (ms: number): string => settingValue('.ms', ms);
const percent = (share: number): string => `${100 * share}%`;

export const WORKLOAD: readonly PlanOption[] = [
  { name: 'write-rate', label: 'Write rate', write: rate },
  { name: 'retention', label: 'Retention', write: time },
  { name: 'local-retention', label: 'On bookies, if tiered', write: time },
  { name: 'fan-out', label: 'Reads of each byte' },
  { name: 'old-reads', label: 'Reads of history', write: percent },
  { name: 'replicas', label: 'Replicas' },
  { name: 'zones', label: 'Zones' },
];

export const FURTHER: Readonly<Record<string, readonly PlanOption[]>> = {
  Nodes: [
    { name: 'disks', label: 'Disks', choices: ['network', 'local'] },
    { name: 'disk-headroom', label: 'Disk kept free', write: percent },
    { name: 'node-network', label: 'Network, each way', write: rate },
    { name: 'node-disk-rate', label: 'Disk rate', write: rate },
    { name: 'node-disk', label: 'Disk size', write: bytes },
  ],
  'Prices, in dollars': [
    { name: 'price-node', label: 'A node, a month' },
    { name: 'price-disk', label: 'A GB-month of disk' },
    { name: 'price-object', label: 'A GB-month of objects' },
    { name: 'price-zone', label: 'A GB between zones' },
    { name: 'price-put', label: '1,000 object writes' },
    { name: 'price-get', label: '1,000 object reads' },
  ],
  'Diskless, as you have measured it': [
    { name: 'diskless-puts', label: 'Object writes per GB' },
    { name: 'diskless-gets', label: 'Object reads per GB' },
    { name: 'diskless-between-zones', label: 'Zone crossings per byte' },
  ],
};
