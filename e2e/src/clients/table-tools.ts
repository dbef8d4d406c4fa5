import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { SerialQueue } from '@varve/runtime';
import { pythonWith, temporaryDirectory } from '@varve/testing';

const MAIN = fileURLToPath(new URL('../../python/tables_main.py', import.meta.url));
const ANSWER = 'answer ';
const DUCKDB = '1.5.5';
export const TABLE_PACKAGES = [
  'pyiceberg[pyarrow,sql-sqlite,pyiceberg-core]==0.12.0',
  'deltalake==1.7.0',
  `duckdb==${DUCKDB}`,
  ...['extensions', 'extension-avro', 'extension-httpfs', 'extension-iceberg'].map(
    (name) => `duckdb-${name}==${DUCKDB}`,
  ),
  'pulsar-client==3.13.0',
  'fastavro==1.14.0',
  'confluent-kafka[avro,json,protobuf]==2.16.2',
];

/** Query engines and official clients, in one Python process. `e2e/python/tables` has what can be called. */
export class TableTools {
  private readonly turns = new SerialQueue();
  private readonly lines: AsyncIterator<string>;
  private errors = '';

  private constructor(private readonly child: ChildProcessWithoutNullStreams) {
    this.lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    child.stderr.on('data', (text) => {
      this.errors += text;
    });
  }

  /** It ends with its input, and so with this process. @param env says where S3 is */
  static async start(env: Readonly<Record<string, string>>): Promise<TableTools> {
    const { python } = await pythonWith(TABLE_PACKAGES);
    const own = { DUCKDB_EXTENSIONS: temporaryDirectory(), PYTHONDONTWRITEBYTECODE: '1' };
    return new TableTools(spawn(python, [MAIN], { env: { ...process.env, ...env, ...own } }));
  }

  /** @param name `MODULE.FUNCTION`. Bytes come back as Latin-1, and decimals and times as text. */
  call<Result>(name: string, given: object): Promise<Result> {
    return this.turns.run(async () => {
      this.child.stdin.write(`${JSON.stringify({ name, arguments: given })}\n`);
      for (let line = await this.lines.next(); !line.done; line = await this.lines.next()) {
        if (!line.value.startsWith(ANSWER)) continue;
        const { result, failure } = JSON.parse(line.value.slice(ANSWER.length));
        if (failure) throw new Error(failure);
        return result;
      }
      throw new Error(`Python ended, and wrote: ${this.errors}`);
    });
  }

  stop(): void {
    this.child.kill('SIGKILL');
  }
}
