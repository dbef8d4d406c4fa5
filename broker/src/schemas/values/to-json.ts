import { DAY_MS, type ValueFormat } from '@varve/protocol/table';
import { LosslessNumber } from 'lossless-json';
import type { Tally } from './tally.ts';

export type Form = ValueFormat['form'];

/** A decoded value as plain data. Bytes are base64, times are RFC 3339, and no number is rounded. */
export function jsonOfForm(root: Form, decoded: unknown, tally: Tally): unknown {
  function convert(form: Form | undefined, value: unknown): unknown {
    tally.countPart();
    if (!form || value === null || value === undefined) return null;
    const opened = form.open(value as never);
    const { children = [] } = form;
    const [first, second] = children;
    switch (form.kind) {
      case 'struct':
        for (const { name } of children) tally.characterCount += name.length;
        return Object.fromEntries(
          children.map((child, index) => [child.name, convert(child, (opened as unknown[])[index])]),
        );
      case 'list':
        return Array.from(opened as unknown[], (element) => convert(first, element));
      case 'map':
        return Object.fromEntries(
          Array.from(opened as unknown[][], ([key, item]) => [
            String(convert(first, key)),
            convert(second, item),
          ]),
        );
      default:
        if (typeof opened === 'string') tally.characterCount += opened.length;
        return jsonOfCell(form, opened);
    }
  }

  return convert(root, decoded);
}

function jsonOfCell({ kind, scale = 0 }: Form, cell: unknown): unknown {
  switch (kind) {
    case 'binary':
      return Buffer.from(cell as Uint8Array).toString('base64');
    case 'date':
      return new Date((cell as number) * DAY_MS).toISOString().slice(0, -'T00:00:00.000Z'.length);
    case 'timestamp':
      return timeOf(cell as bigint);
    case 'timestamptz':
      return `${timeOf(cell as bigint)}Z`;
    case 'decimal':
      return decimalOf(cell as bigint, scale);
    case 'float':
    case 'double':
      // JSON has no NaN and no infinity.
      return Number.isFinite(cell) ? cell : String(cell);
    default:
      return cell;
  }
}

function timeOf(micros: bigint): string {
  const rest = ((micros % 1000n) + 1000n) % 1000n;
  const toMillis = new Date(Number((micros - rest) / 1000n)).toISOString().slice(0, -1);
  return rest === 0n ? toMillis : toMillis + String(rest).padStart(3, '0');
}

function decimalOf(unscaled: bigint, scale: number): LosslessNumber {
  const sign = unscaled < 0n ? '-' : '';
  const digits = String(unscaled)
    .slice(sign.length)
    .padStart(scale + 1, '0');
  return new LosslessNumber(
    sign + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits),
  );
}
