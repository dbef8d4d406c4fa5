import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Text, visible } from './text.tsx';

interface PageProps {
  readonly title: string;
  /** The pages above it. */
  readonly trail?: readonly { readonly title: string; readonly href: string }[];
  readonly actions?: ComponentChildren;
  readonly children: ComponentChildren;
}

/** Its heading takes the focus, so that a keyboard or a screen reader starts where the eye does. */
export function Page({ title, trail = [], actions, children }: PageProps): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${visible(title)} · Varve`;
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, [title]);
  return (
    <div class="stack">
      <div class="page-head">
        <div>
          {trail.length > 0 && (
            <nav class="trail" aria-label="Above this page">
              {trail.map((step) => (
                <a key={step.href} href={step.href}>
                  <Text of={step.title} />
                </a>
              ))}
            </nav>
          )}
          <h1 ref={heading} tabIndex={-1}>
            <Text of={title} />
          </h1>
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}
