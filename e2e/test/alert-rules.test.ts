import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prometheusPrograms, TetheredProcess, temporaryDirectory } from '@varve/testing';
import { expect, test } from 'vitest';
import { RULES_FILE, shippedAlerts } from './support/alert-rules.ts';

const programs = await prometheusPrograms();

async function promtool(command: string, content?: object) {
  const file = content ? join(temporaryDirectory(), 'input.yaml') : RULES_FILE;
  if (content) writeFileSync(file, JSON.stringify(content));
  const child = new TetheredProcess(programs.promtool, [...command.split(' '), file]);
  const { code } = await child.exited;
  expect(code, child.output).toBe(0);
  return child.output;
}

/** `minutes` samples of each value in turn, a minute apart. */
const held = (...spells: [value: number | '_', minutes: number][]) =>
  spells.flatMap(([value, minutes]) => Array(minutes).fill(value)).join(' ');
const always = (value: number) => `${value}+0x300`;

interface Case {
  /** By metric and labels, to which a `job` is added. */
  readonly series: Record<string, string>;
  readonly atMinute: number;
  /** All that must be firing then. */
  readonly firing: string[];
}

const bookieUp = (name: string, zone: string) => `varve_bookie_up{bookie="${name}",bookie_zone="${zone}"}`;
const ledgers = (obstacle: string) => `varve_under_replicated_ledgers{obstacle="${obstacle}"}`;
const lagOn = (instance: string) =>
  `varve_subscription_lag_messages{topic="t",subscription="s",instance="${instance}"}`;
const SEEN = 'varve_event_loop_delay_seconds_count{instance="other"}';
const disk = (used: number, free: number) => ({
  'varve_bookie_disk_used_bytes{}': always(used),
  'varve_bookie_disk_free_bytes{}': always(free),
  'varve_bookie_full{}': always(Number(free === 0)),
  'varve_bundles{}': always(1),
});

const FAULTS: Record<string, Case> = {
  'a broker cut off': {
    series: { 'varve_metadata_connected{}': always(0) },
    atMinute: 3,
    firing: ['VarveZooKeeperUnreachable'],
  },
  'a node down': { series: { 'up{}': always(0), [SEEN]: always(1) }, atMinute: 6, firing: ['VarveNodeDown'] },
  "another program's node down": { series: { 'up{}': always(0) }, atMinute: 6, firing: [] },
  'no broker': { series: { 'varve_bookie_full{}': always(0) }, atMinute: 6, firing: ['VarveNoBroker'] },
  'one bookie of a zone': {
    series: { [bookieUp('x', 'a')]: always(0), [bookieUp('y', 'a')]: always(1) },
    atMinute: 6,
    firing: ['VarveBookieDown'],
  },
  'a bookie with no zone': {
    series: { [bookieUp('x', '')]: always(0) },
    atMinute: 6,
    firing: ['VarveBookieDown'],
  },
  'a whole zone': {
    series: { [bookieUp('x', 'a')]: always(0), [bookieUp('y', 'b')]: always(1) },
    atMinute: 6,
    firing: ['VarveBookieDown', 'VarveZoneLost'],
  },
  'too few bookies': {
    series: { 'varve_bookies_lacking{scope="cluster"}': always(1) },
    atMinute: 6,
    firing: ['VarveTooFewBookies'],
  },
  'too few for one topic': {
    series: { 'varve_bookies_lacking{scope="topic"}': always(1) },
    atMinute: 6,
    firing: ['VarveTopicLacksBookies'],
  },
  'a bad reload': {
    series: { 'varve_credential_faults{}': always(1) },
    atMinute: 11,
    firing: ['VarveCredentialsStale'],
  },
  'a certificate with 13 days': {
    series: { 'varve_tls_certificate_expiry_timestamp_seconds{}': always(13 * 86_400) },
    atMinute: 16,
    firing: ['VarveCertificateExpiring'],
  },
  'a certificate with 15 days': {
    series: { 'varve_tls_certificate_expiry_timestamp_seconds{}': always(15 * 86_400) },
    atMinute: 16,
    firing: [],
  },
  'a disk at 80%': { series: disk(80, 20), atMinute: 11, firing: [] },
  'a disk at 90%': { series: disk(90, 10), atMinute: 11, firing: ['VarveDiskNearlyFull'] },
  'a full disk': { series: disk(100, 0), atMinute: 2, firing: ['VarveDiskFull'] },
  'lost entries': {
    series: { [ledgers('lost-entries')]: always(1) },
    atMinute: 2,
    firing: ['VarveEntriesLost'],
  },
  'no spare': { series: { [ledgers('no-spare')]: always(4) }, atMinute: 31, firing: ['VarveRepairStalled'] },
  'a long repair': { series: { [ledgers('queued')]: always(4) }, atMinute: 31, firing: [] },
  'a short pause': { series: { 'varve_repair_paused{}': always(1) }, atMinute: 120, firing: [] },
  'a forgotten pause': {
    series: { 'varve_repair_paused{}': always(1) },
    atMinute: 241,
    firing: ['VarveRepairPaused'],
  },
  'a growing backlog': {
    series: { [lagOn('x')]: '1000+100x60' },
    atMinute: 30,
    firing: ['VarveBacklogGrowing'],
  },
  'one that grows unnamed, while a named one drains': {
    series: { 'varve_unnamed_lag_messages{}': '1000+100x60', [lagOn('x')]: '900000-9000x60' },
    atMinute: 30,
    firing: ['VarveBacklogGrowing'],
  },
  'a stuck subscription': {
    series: { 'varve_stuck_subscriptions{}': always(1) },
    atMinute: 11,
    firing: ['VarveSubscriptionStuck'],
  },
  'an abandoned backlog': {
    series: { 'varve_unattended_backlog_bytes{}': always(2 ** 31) },
    atMinute: 61,
    firing: ['VarveBacklogUnattended'],
  },
  'a backlog quota': {
    series: { 'varve_blocked_partitions{}': always(1) },
    atMinute: 6,
    firing: ['VarveProducersBlocked'],
  },
  'a partition whose tiering fails': {
    series: { 'varve_failing_tiered_partitions{}': always(1) },
    atMinute: 11,
    firing: ['VarveTieringStalled'],
  },
  'a partition whose compaction fails': {
    series: { 'varve_failing_compacted_partitions{}': always(1) },
    atMinute: 11,
    firing: ['VarveCompactionStalled'],
  },
  'a connector that fails': {
    series: { 'varve_connector_tasks_failing{}': always(1) },
    atMinute: 6,
    firing: ['VarveConnectorFailing'],
  },
  'segments that wait while nothing is uploaded': {
    series: { 'varve_uncopied_bytes{}': always(1), 'varve_object_bytes_total{kind="put"}': always(9) },
    atMinute: 11,
    firing: ['VarveTieringStalled'],
  },
  'a long backfill': {
    series: { 'varve_uncopied_bytes{}': always(1), 'varve_object_bytes_total{kind="put_part"}': '0+9x300' },
    atMinute: 60,
    firing: [],
  },
  'a full tenant': {
    series: {
      'varve_tenant_storage_used_ratio{tenant="a"}': always(1),
      'varve_tenant_storage_used_ratio{tenant="b"}': always(0.9),
    },
    atMinute: 6,
    firing: ['VarveTenantFull'],
  },
};

function scenario(name: string, series: Case['series'], checks: object[]) {
  const inputs = Object.entries(series).map(([each, values]) => ({
    series: each.replace('{', '{job="varve",'),
    values,
  }));
  return { name, interval: '1m', input_series: inputs, promql_expr_test: checks };
}

const testRules = (tests: object[]) => promtool('test rules', { rule_files: [RULES_FILE], tests });

test('promtool accepts the rules', async () => {
  expect(await promtool('check rules')).toContain('SUCCESS');
});

test('each fault fires its alerts and no others, and every alert has a fault', async () => {
  const tests = Object.entries(FAULTS).map(([name, { series, atMinute, firing }]) => {
    const expr = 'count by (alertname) (ALERTS{alertstate="firing"})';
    const samples = firing.map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 }));
    return scenario(name, series, [{ expr, eval_time: `${atMinute}m`, exp_samples: samples }]);
  });
  await testRules(tests);
  const tried = new Set(Object.values(FAULTS).flatMap(({ firing }) => firing));
  expect(shippedAlerts().filter(({ alert }) => !tried.has(alert))).toEqual([]);
});

test('a rolling restart fires nothing, though some node is down for 48 minutes on end', async () => {
  const series = {
    [SEEN]: always(1),
    [ledgers('bookie-away')]: always(7),
    // A steady backlog moves to another broker, and is out of sight on its way.
    [lagOn('old')]: `${held([50_000, 20])} stale`,
    [lagOn('new')]: held(['_', 22], [50_000, 60]),
  };
  for (let turn = 0; turn < 12; turn++) {
    const restart = held([1, 1 + 4 * turn], [0, 4], [1, 60]);
    series[bookieUp(`bookie-${turn}`, `zone-${turn}`)] = restart;
    series[`up{instance="bookie-${turn}"}`] = restart;
  }
  const ever = (state: string) => `group(count_over_time(ALERTS{alertstate="${state}"}[1h]))`;
  await testRules([
    scenario('rolling restart', series, [
      { expr: ever('pending'), eval_time: '59m', exp_samples: [{ labels: '{}', value: 1 }] },
      { expr: ever('firing'), eval_time: '59m', exp_samples: [] },
    ]),
  ]);
});

test("the dashboard's queries are PromQL", async () => {
  const expressions: string[] = [];
  JSON.parse(readFileSync(join(RULES_FILE, '../dashboard.json'), 'utf8'), (key, value) => {
    if (key === 'expr') expressions.push(value.replaceAll('$__rate_interval', '1m'));
    return value;
  });
  expect(expressions.length).toBeGreaterThan(20);
  const rules = expressions.map((expr, index) => ({ record: `query_${index}`, expr }));
  const output = await promtool('check rules', { groups: [{ name: 'dashboard', rules }] });
  expect(output).toContain(`${rules.length} rules found`);
});
