import { marked, type Tokens } from 'marked';

const VARVE = 'Varve';
const COLUMNS = ['Workload', 'Side', 'MiB/s'];
/** Every side is offered the same rate in it. */
const PACED_WORKLOAD = 'latency';

export interface Comparison {
  readonly peer: string;
  readonly workload: string;
  /** Varve's median rate over the peer's. */
  readonly ratio: number;
}

/** Reads the manual's own tables, so that the chart cannot tell another story. */
export function comparisonsIn(markdown: string): Comparison[] {
  const tables = marked.lexer(markdown).filter((token): token is Tokens.Table => token.type === 'table');
  return tables
    .filter(({ header }) => COLUMNS.every((name, index) => header[index]?.text === name))
    .flatMap(comparisonsOf)
    .filter(({ workload }) => workload !== PACED_WORKLOAD);
}

/** Varve's row names the workload, and its peers' rows follow. */
function comparisonsOf({ rows }: Tokens.Table): Comparison[] {
  let ours: { workload: string; rate: number } | undefined;
  return rows.flatMap((row) => {
    const [workload = '', side = '', figure = ''] = row.map(({ text }) => text);
    const rate = Number.parseFloat(figure.replaceAll(',', ''));
    if (!(rate > 0)) throw new Error(`${JSON.stringify(figure)}, in a row of ${side}, is not a rate`);
    if (side === VARVE) {
      ours = { workload: workload.replaceAll('`', ''), rate };
      return [];
    }
    if (!ours) throw new Error(`a row of ${side} has no row of ${VARVE} above it`);
    return { peer: side, workload: ours.workload, ratio: ours.rate / rate };
  });
}
