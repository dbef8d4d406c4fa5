import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Empty } from './notice.tsx';
import { Pager } from './pager.tsx';

const ROWS_IN_PAGE = 50;

export interface Column<Row> {
  readonly title: string;
  readonly isNumber?: boolean;
  cell(row: Row): ComponentChildren;
}

interface TableProps<Row> {
  readonly label: string;
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly ifEmpty: ComponentChildren;
  readonly rowsInPage?: number;
  /** Keeps the focus with its row while the rows change. By default a row is known by its place. */
  keyOf?(row: Row): string;
}

/** It draws one page, however many rows it is given. */
export function Table<Row>(props: TableProps<Row>): VNode {
  const { label, columns, rows, ifEmpty, keyOf, rowsInPage = ROWS_IN_PAGE } = props;
  const [wantedPage, setPage] = useState(0);
  if (rows.length === 0) return <Empty>{ifEmpty}</Empty>;
  const page = Math.min(wantedPage, Math.ceil(rows.length / rowsInPage) - 1);
  const first = page * rowsInPage;
  const shown = rows.slice(first, first + rowsInPage);
  const classOf = ({ isNumber }: Column<Row>): string | undefined => (isNumber ? 'number' : undefined);
  return (
    <div class="stack">
      <div class="scroller">
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column.title} scope="col" class={classOf(column)}>
                  {column.title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr key={keyOf?.(row) ?? index}>
                {columns.map((column) => (
                  <td key={column.title} class={classOf(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > rowsInPage && (
        <Pager
          precedingCount={first}
          shownCount={shown.length}
          totalCount={rows.length}
          onPrevious={() => setPage(page - 1)}
          onNext={() => setPage(page + 1)}
        />
      )}
    </div>
  );
}
