import { expect, test } from 'vitest';
import { filesOf } from '../../src/source-table/iceberg/snapshot-files.ts';

test("a version 1 table's files come oldest first, though its manifests were merged", async () => {
  // Each file is named after the snapshot that added it.
  const manifests = { newest: ['4a'], merged: ['3a', '3b', '2a', '1a', '1b'] };
  const fileOf = (url) => ({ url, snapshotId: url[0], format: 'PARQUET', rowCount: 1, sequence: 0 });
  const answers = {
    manifests: () => Object.keys(manifests).map((path) => ({ manifest_path: path, sequence_number: 0 })),
    files: ({ manifest }) => manifests[manifest.manifest_path].map(fileOf),
  };
  const worker = { call: async (name, given) => ({ value: answers[name](given) }) };
  const files = await filesOf({ readWhole: async () => Buffer.alloc(0) }, worker, {
    metadata: { 'partition-specs': [], 'partition-spec': [] },
    snapshot: { 'snapshot-id': '4', 'manifest-list': 'list' },
    fields: [],
    isWhole: true,
  });
  expect(files.map(({ url }) => url)).toEqual(['1a', '1b', '2a', '3a', '3b', '4a']);
});
