import type { VNode } from 'preact';

export interface Figure {
  readonly label: string;
  readonly value: string;
  readonly note?: string;
}

/** A page's headline numbers. */
export function Figures({ of }: { readonly of: readonly Figure[] }): VNode {
  return (
    <dl class="figures">
      {of.map(({ label, value, note }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            {value}
            {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
