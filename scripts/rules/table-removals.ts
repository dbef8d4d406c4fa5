import type { Removal } from './removal.ts';

const tests = ['broker/test/tables/upkeep'];

/** Of the rules for tables. */
export const TABLE_REMOVALS: readonly Removal[] = [
  {
    rule: 'O7',
    what: 'a file is deleted under a query',
    file: 'log/src/objects/collector.ts',
    text: 'if (!record || this.notBefore.has(path)) return;',
    instead: 'if (!record) return;',
    tests,
  },
  {
    rule: 'O7',
    what: "a partition deletes a file that its table's last snapshot has",
    file: 'log/src/segments/discards.ts',
    text: 'allKeys.filter((key) => !isParquetKey(key));',
    instead: 'allKeys;',
    tests,
  },
  {
    rule: 'O8',
    what: 'a row group is trusted without being compared',
    file: 'log/src/table/parquet/stretch-writer.ts',
    text: 'return isSame(content.value, rows.records[row]?.value ?? null) ? content : undefined;',
    instead: 'return content;',
    tests: ['log/test/table/columns'],
  },
  {
    rule: 'O8',
    what: 'a batch is trusted without being compared',
    file: 'log/src/table/parquet/stretch-writer.ts',
    text: 'if (isExact) return encoded;',
    instead: 'return encoded;',
    tests: ['log/test/table/replay'],
  },
];
