import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { FrozenFileWatch } from './scripts/frozen-file-watch.ts';

/** They need no more than the unit tests do, but take seconds each: real disks and sockets, or many seeds. */
const DEEP_TESTS = [
  '*/test/**/{*conformance,real-*,hostile-input,embedded-damage,provisioning}.test.ts',
  'bookie/test/{repair/*,node/{collection,crash-model,space},wire/server}.test.ts',
  'log/test/{compaction-model,reading-objects,tiering}.test.ts',
  'broker/test/recovery/{compacted,objects}.test.ts',
  'broker/test/tables/*.test.ts',
  'log/test/table/{replay,sizes}.test.ts',
  'broker/test/serving/{full-storage,random-dispatch,sharing}.test.ts',
];

/** Each takes minutes, so one that began last would leave the other workers idle. */
const LONGEST_TESTS = /e2e\/test\/(python|wide\/(cluster|java|recovery))\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (LONGEST_TESTS.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Tests of real processes mostly wait, so even two cores take three files at a time.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    sequence: { sequencer: LongestFirst },
    reporters: ['default', new FrozenFileWatch(120_000)],
    projects: [
      {
        // No outside program and no build: the loop to run on every change.
        test: {
          name: 'unit',
          include: ['*/test/**/*.test.ts'],
          exclude: ['**/*.service.test.ts', 'e2e/**', '**/node_modules/**', ...DEEP_TESTS],
          isolate: false,
          testTimeout: 30_000,
        },
      },
      { test: { name: 'deep', include: DEEP_TESTS, isolate: false, testTimeout: 60_000 } },
      {
        // One package against a real outside service.
        test: {
          name: 'service',
          include: ['*/test/**/*.service.test.ts'],
          testTimeout: 60_000,
          hookTimeout: 600_000,
        },
      },
      {
        // The built command and the simulation, from outside.
        test: {
          name: 'e2e',
          include: ['e2e/test/**/*.test.ts'],
          exclude: ['e2e/test/{wide,seeds,containers,kubernetes}/**'],
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
      {
        // Suites that need more toolchains, or more minutes.
        test: {
          name: 'wide',
          include: ['e2e/test/wide/**/*.test.ts'],
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
      {
        // More of the simulation than `.ci/run` has time for.
        test: { name: 'seeds', include: ['e2e/test/seeds/*.test.ts'], testTimeout: 1_800_000 },
      },
      {
        // The image and the compose file, under Docker.
        test: {
          name: 'containers',
          include: ['e2e/test/containers/*.test.ts'],
          testTimeout: 300_000,
          hookTimeout: 900_000,
        },
      },
      {
        // The chart, in the cluster that KUBECONFIG names. A small one has room for one file at a time.
        test: {
          name: 'kubernetes',
          include: ['e2e/test/kubernetes/*.test.ts'],
          fileParallelism: false,
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
