import { describe, expect, test } from 'vitest';
import { loadConfig } from '../src/config/load-config.ts';
import { assumptionsOf, planSchema } from '../src/plan/assumptions.ts';
import { estimateAll } from '../src/plan/estimate.ts';
import { describePlan } from '../src/plan/report.ts';

const assuming = (options) => assumptionsOf(planSchema.parse({ 'write-rate': '1000MB/s', ...options }));

function planOf(options, readsInZone = false) {
  const estimates = estimateAll(assuming(options)).filter((each) => each.readsInZone === readsInZone);
  return Object.fromEntries(estimates.map((each) => [each.design, each]));
}

const stored = ({ storedBytes }) => storedBytes.disks + storedBytes.objects;
const storageCost = ({ cost }) => cost.disks + cost.objects;

describe('the figures in P. Brebner, "Streaming More For Less", 2025', () => {
  const published = {
    replicas: 3,
    zones: 3,
    'local-retention': '1h',
    'price-disk': '0.08',
    'price-object': '$0.023',
    'price-zone': 0.02,
  };

  test.each(['kafka', 'ledger'])('an hour local and a day remote, against a day of %s', (design) => {
    const { tiered, [design]: local } = planOf({ ...published, retention: '1d' });
    expect(stored(local) / stored(tiered)).toBeGreaterThan(2.6);
    expect(stored(local) / stored(tiered)).toBeLessThan(2.7);
    expect(storageCost(local) / storageCost(tiered)).toBeCloseTo(7, 0);
  });

  test('and at 30 days', () => {
    const { tiered, kafka } = planOf({ ...published, retention: '30d' });
    expect(storageCost(kafka) / storageCost(tiered)).toBeCloseTo(10, 0);
  });

  test("Kafka's cost between three zones, with one reader", () => {
    const { zoneCostPerGB } = planOf({ ...published, 'fan-out': 1 }).kafka;
    expect(zoneCostPerGB.replicating).toBeCloseTo(0.04, 6);
    expect(Math.abs(zoneCostPerGB.total - 0.066)).toBeLessThan(0.001);
  });
});

describe('a plan', () => {
  test('of a small case is what a pencil gives', () => {
    const options = {
      'write-rate': '300MB/s',
      'fan-out': 2,
      'old-reads': '25%',
      retention: '2d',
      'local-retention': '1h',
    };
    const { kafka, ledger, tiered } = planOf(options);
    expect(kafka.load).toMatchObject({ diskWrite: 900e6, diskRead: 150e6, network: 3150e6 });
    // 155 TB takes ten nodes, and so four in each zone.
    expect([kafka.nodes, ledger.nodes, tiered.nodes]).toEqual([
      { brokers: 12, bookies: 0 },
      { brokers: 6, bookies: 12 },
      { brokers: 6, bookies: 6 },
    ]);
    expect(kafka.cost.total).toBeCloseTo(12 * 250 + 155_520 * 0.08 + 777_600 * 4 * 0.02, 2);
  });

  test('has no traffic between zones in one zone, nor for diskless topics that are read in theirs', () => {
    for (const { load } of estimateAll(assuming({ zones: 1 }))) expect(load.betweenZones).toBe(0);
    expect(planOf({}, true).diskless.load.betweenZones).toBe(0);
    expect(planOf({}, true).ledger.zoneCostPerGB.reading).toBe(0);
    expect(planOf({ replicas: 2 }, true).ledger.zoneCostPerGB.reading).toBeGreaterThan(0);
  });

  test('takes counted requests and bytes in place of its own for diskless topics', () => {
    const counted = { 'diskless-puts': 400, 'diskless-gets': 1000, 'diskless-between-zones': 0.5 };
    const { diskless, tiered } = planOf(counted, true);
    expect(diskless.cost.requests).toBeCloseTo(2_592_000 * (0.4 * 0.005 + 0.0004));
    expect([diskless.load.betweenZones, tiered]).toEqual([5e8, planOf({}, true).tiered]);
  });

  test('pays for local disks whole, and for network disks by use and in traffic', () => {
    const [local, network] = ['local', 'network'].map(
      (disks) => planOf({ disks, retention: '1h', 'disk-headroom': 0.5 }).kafka,
    );
    expect(local.cost.disks).toBeCloseTo(local.nodes.brokers * 16_000 * 0.08);
    expect(network.cost.disks).toBeCloseTo(2 * 10_800 * 0.08);
    expect(network.load.network - local.load.network).toBe(local.load.diskWrite);
  });

  test('keeps nothing on bookies for longer than it is kept at all', () => {
    const { ledger, tiered } = planOf({ retention: '1h', 'local-retention': '1d' });
    expect(tiered.storedBytes.disks).toBe(ledger.storedBytes.disks);
  });

  test('prints as numbers, at its extremes too', () => {
    for (const options of [
      { 'write-rate': '1B', retention: 0, 'fan-out': 0 },
      { 'write-rate': '1000TB', retention: '36500d' },
    ]) {
      const given = assuming(options);
      expect(describePlan(given, estimateAll(given))).toMatch(/^(?!.*(NaN|Infinity|undefined)).*A MONTH/s);
    }
  });

  test('asks for its rate by the flag, since it reads no variable', async () => {
    await expect(loadConfig(planSchema, {}, {}, [])).rejects.toThrow(
      /^--write-rate is missing \(.*100MB\/s\); give it$/,
    );
  });

  test.each([
    ['write-rate', '1000'],
    ['write-rate', '100Mb/s'],
    ['write-rate', '100mb/s'],
    ['retention', '7'],
    ['old-reads', '10'],
    ['price-disk', '0,08'],
    ['price-disk', '-1'],
    ['disk-headroom', '100%'],
    ['zones', '0'],
  ])('refuses --%s %s', (key, value) => {
    expect(planSchema.safeParse({ 'write-rate': '1MB', [key]: value }).error?.issues[0].path).toEqual([key]);
  });
});
