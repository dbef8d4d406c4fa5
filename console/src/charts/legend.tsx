import type { VNode } from 'preact';
import { Text } from '../parts/text.tsx';

const HUE_COUNT = 8;

/** The class that gives the series with this index its colour. */
export function hue(index: number): string {
  return `hue-${index % HUE_COUNT}`;
}

export interface LegendItem {
  readonly name: string;
  readonly hue: string;
  readonly value?: string;
}

export function Legend({ items }: { readonly items: readonly LegendItem[] }): VNode {
  return (
    <ul class="legend">
      {items.map((item) => (
        <li key={item.name}>
          <span class={`swatch ${item.hue}`} />
          <Text of={item.name} />
          {item.value && <strong>{item.value}</strong>}
        </li>
      ))}
    </ul>
  );
}
