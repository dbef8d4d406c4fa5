import type { VNode } from 'preact';
import { sumOf } from '../sum.ts';
import { hue, Legend } from './legend.tsx';

interface Bar {
  readonly name: string;
  /** In the order of the parts. */
  readonly amounts: readonly number[];
}

interface StackedBarsProps {
  readonly parts: readonly string[];
  readonly bars: readonly Bar[];
  format(amount: number): string;
}

export function StackedBars({ parts, bars, format }: StackedBarsProps): VNode {
  const totalOf = ({ amounts }: Bar): number => sumOf(amounts, (amount) => amount);
  const greatest = Math.max(...bars.map(totalOf)) || 1;
  return (
    <div class="stack">
      <div class="bars">
        {bars.map((bar) => {
          const shares = parts.map((part, index) => `${part} ${format(bar.amounts[index] ?? 0)}`);
          return (
            <div key={bar.name}>
              <span>{bar.name}</span>
              <div class="bar-track" role="img" aria-label={shares.join(', ')}>
                {bar.amounts.map((amount, index) => (
                  <span
                    key={parts[index]}
                    class={hue(index)}
                    title={shares[index]}
                    style={{ width: `${(100 * amount) / greatest}%` }}
                  />
                ))}
              </div>
              <strong>{format(totalOf(bar))}</strong>
            </div>
          );
        })}
      </div>
      <Legend items={parts.map((name, index) => ({ name, hue: hue(index) }))} />
    </div>
  );
}
