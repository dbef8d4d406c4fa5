import type { Removal } from './removal.ts';

/** Of the rules for objects. */
export const OBJECT_REMOVALS: readonly Removal[] = [
  {
    rule: 'O1',
    what: 'an object is listed without being read back',
    file: 'log/src/tiering/offload.ts',
    text: 'await bucket.vouchFor(() => object.verify(pace));',
    instead: '',
    tests: ['log/test/tiering'],
  },
  {
    rule: 'O1',
    what: 'a ledger is deleted though its object has gone',
    file: 'log/src/tiering/evictor.ts',
    text: 'await this.faultOf(segment, copy);',
    instead: 'undefined;',
    tests: ['log/test/tiering'],
  },
  {
    rule: 'O2',
    what: 'an upload begins with no record of it',
    file: 'log/src/objects/upload.ts',
    text: '[...uploadsOf(head), key]',
    instead: '[]',
    tests: ['log/test/tiering'],
  },
  {
    rule: 'O3',
    what: 'a broker writes to a store that the others do not have',
    file: 'log/src/objects/store-marker.ts',
    text: 'await store.get(key);',
    instead: '',
    tests: ['log/test/tiering'],
  },
  {
    rule: 'O6',
    what: "a reader's cache outlasts a rewrite",
    file: 'log/src/reading/compacted-reader.ts',
    text: 'edition?.stamp === stamp ?',
    instead: 'edition ?',
    tests: ['log/test/compaction.test'],
  },
  {
    rule: 'O6',
    what: 'a tombstone is dropped after a batch whose keys are unknown',
    file: 'log/src/compaction/sieve.ts',
    text: 'this.hasPassedOpaque ||= !batch;',
    instead: '',
    tests: ['log/test/compaction.test'],
  },
  {
    rule: 'D3',
    what: "an object's blocks are served unchecked",
    file: 'log/src/objects/object-format.ts',
    text: ' && crc32c(bytes) === checksum',
    instead: '',
    tests: ['log/test/reading-objects'],
  },
];
