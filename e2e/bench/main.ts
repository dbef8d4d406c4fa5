import { cpus } from 'node:os';
import { toError } from '@varve/runtime';
import { keepHeapHeadroom } from '@varve/runtime/real';
import { type Arguments, parseArguments, usageFor } from './arguments.ts';
import { client } from './client.ts';
import { bookieFault } from './cluster/bookie-fault.ts';
import { failover } from './cluster/failover.ts';
import { ledger, striping } from './cluster/ledger.ts';
import { scaling } from './cluster/scaling.ts';
import { throughput } from './cluster/throughput.ts';
import { tiering } from './cluster/tiering.ts';
import { compaction } from './compaction.ts';
import { connectors } from './connectors/index.ts';
import { delayed } from './delayed.ts';
import { DISKLESS_SCENARIOS } from './diskless/index.ts';
import { kubernetes } from './kubernetes.ts';
import { PEER_NAMES, peers } from './peers/index.ts';
import { protocols } from './protocols.ts';
import { SCALE_SCENARIOS } from './scale/index.ts';
import type { Report, Scenario } from './scenario.ts';
import { security } from './security.ts';
import { STANDALONE_SCENARIOS } from './standalone.ts';
import { TABLE_SCENARIOS } from './tables/index.ts';

const SCENARIOS: Record<string, Scenario> = {
  ...STANDALONE_SCENARIOS,
  client,
  delayed,
  failover,
  'bookie-fault': bookieFault,
  throughput,
  ledger,
  striping,
  scaling,
  tiering,
  compaction,
  ...TABLE_SCENARIOS,
  ...DISKLESS_SCENARIOS,
  connectors,
  security,
  protocols,
  ...SCALE_SCENARIOS,
  kubernetes,
};

const KNOWN = { alone: Object.keys(SCENARIOS), withPeers: PEER_NAMES };

function argumentsOrExit(): Arguments {
  try {
    const given = parseArguments(process.argv.slice(2), KNOWN);
    if (!given.wantsHelp) return given;
    console.log(usageFor(KNOWN));
    return process.exit(0);
  } catch (error) {
    console.error(`${toError(error).message}\n${usageFor(KNOWN)}`);
    return process.exit(2);
  }
}

const { names, directory, scale, profile, peerRounds } = argumentsOrExit();
// One installs into whatever cluster is current, and the others take an hour, so they run only by name.
const usualNames = Object.keys(SCENARIOS).filter(
  (name) => name !== 'kubernetes' && !(name in SCALE_SCENARIOS),
);

const nodeFlags = profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`] : [];
const rounded = (_: string, value: unknown): unknown =>
  typeof value === 'number' ? Number(value.toFixed(value < 100 ? 2 : 0)) : value;

const report: Report = (name, figures, targets = {}) => {
  const missed = Object.keys(targets).filter((target) => !targets[target]);
  if (missed.length > 0) process.exitCode = 1;
  console.log(JSON.stringify({ name, ...figures, missed: missed.length > 0 ? missed : undefined }, rounded));
};

// Only an exit removes the data directories.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
// The load comes from this process, which would otherwise spend more on collecting than the server on serving.
keepHeapHeadroom();
console.log(JSON.stringify({ node: process.version, cores: cpus().length, cpu: cpus()[0]?.model }));
const options = { directory, scale, nodeFlags };
if (peerRounds) await peers(names, peerRounds)(options, report);
else for (const name of names.length > 0 ? names : usualNames) await SCENARIOS[name]?.(options, report);
