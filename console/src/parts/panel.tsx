import type { ComponentChildren, VNode } from 'preact';

interface PanelProps {
  readonly title: string;
  readonly note?: string;
  readonly actions?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Panel({ title, note, actions, children }: PanelProps): VNode {
  return (
    <section class="panel stack" aria-label={title}>
      <div class="panel-head">
        <div>
          <h2>{title}</h2>
          {note && <p class="quiet">{note}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}
