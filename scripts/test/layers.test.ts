import { expect, test } from 'vitest';
import { layerFaults } from '../layers.ts';

const manifests = new Map([
  ['runtime', { exports: { '.': './src/index.ts', './real': './src/real/index.ts' } }],
  ['testing', { exports: { '.': './src/index.ts' } }],
  ['broker', { exports: { '.': './src/index.ts' } }],
  ['log', { dependencies: { '@varve/runtime': '*', zod: '4' } }],
]);

test.each([
  ["import { a } from '@varve/broker';", 'is in a later layer'],
  ["await import('@varve/broker');", 'is in a later layer'],
  ["import { a } from '@varve/runtime/src/clock.ts';", 'is not an entry point'],
  ["export * from '../../runtime/src/clock.ts';", 'reaches outside its package'],
  ["import { a } from '@varve/runtime/real';", 'bypasses the Runtime'],
  ["import fs from 'node:fs';", 'bypasses the Runtime'],
  ['const now = Date.now();', 'bypasses the Runtime'],
  ["import { a } from '@varve/testing';", 'is for tests only'],
  ["import pino from 'pino';", 'is not among'],
])('source with %s is refused', (source, fault) => {
  expect(layerFaults('log/src/file.ts', source, manifests)).toEqual([expect.stringContaining(fault)]);
});

test('earlier layers, declared packages and files of the same package are allowed', () => {
  const source =
    "import { a } from '@varve/runtime';\nimport { z } from 'zod';\nimport { b } from './other.ts';";
  expect(layerFaults('log/src/file.ts', source, manifests)).toEqual([]);
});
