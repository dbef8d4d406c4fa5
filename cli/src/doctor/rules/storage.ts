import type { DoctorFinding } from '@varve/broker';
import { checkupsIn, type Facts } from '../facts.ts';
import { findingIfAny, type Rule } from '../finding.ts';

export const STORAGE_RULES: readonly Rule[] = [
  unloadableBundles,
  failingTiering,
  failingCompaction,
  failingConnectors,
];

function failingTiering(facts: Facts): DoctorFinding[] {
  const failures = checkupsIn(facts).flatMap(({ tieringFailures }) => tieringFailures);
  return findingIfAny('warning', 'tiering-failing', {
    problem:
      'Some segments cannot be moved to the object store. They stay on the bookies, which are filling.',
    details: failures.map(({ topic, reason }) => `${topic}: ${reason}`),
    remedy: 'Mend the cause. Copying then goes on by itself.',
  });
}

function failingCompaction(facts: Facts): DoctorFinding[] {
  const failures = checkupsIn(facts).flatMap(({ compactionFailures }) => compactionFailures);
  return findingIfAny('warning', 'compaction-failing', {
    problem: 'Some partitions cannot be compacted. They keep every message, and are growing.',
    details: failures.map(({ topic, reason }) => `${topic}: ${reason}`),
    remedy: 'Mend the cause. Compaction then goes on by itself.',
  });
}

function unloadableBundles(facts: Facts): DoctorFinding[] {
  const failures = checkupsIn(facts).flatMap(({ bundleFailures }) => bundleFailures);
  const reasons = new Map(failures.map(({ bundle, reason }) => [bundle, reason]));
  return findingIfAny('critical', 'bundle-unloadable', {
    problem: 'Some bundles cannot be loaded, so their topics and groups serve nobody.',
    details: Array.from(reasons, ([bundle, reason]) => `${bundle}: ${reason}`),
    remedy: 'Mend the cause. Brokers keep trying.',
  });
}

function failingConnectors(facts: Facts): DoctorFinding[] {
  const failures = checkupsIn(facts).flatMap(({ connectorFailures }) => connectorFailures);
  return findingIfAny('warning', 'connector-failing', {
    problem: 'Some connectors are failing, and carry nothing meanwhile.',
    details: [...new Set(failures.map(({ connector, reason }) => `${connector}: ${reason}`))],
    remedy: 'Mend the cause, or change the connector with "varve connector set". It then goes on by itself.',
  });
}
