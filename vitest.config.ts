import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        // No outside program and no build: the loop to run on every change.
        test: {
          name: 'unit',
          include: ['*/test/**/*.test.ts'],
          exclude: ['**/*.service.test.ts', 'e2e/**', '**/node_modules/**'],
          isolate: false,
          testTimeout: 30_000,
        },
      },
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
          exclude: ['e2e/test/wide/**'],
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
    ],
  },
});
