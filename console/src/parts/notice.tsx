import type { ComponentChildren, VNode } from 'preact';
import { Text } from './text.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

interface NoticeProps {
  readonly tone: Tone;
  readonly title: string;
  readonly text?: string;
  readonly children?: ComponentChildren;
}

export function Notice({ tone, title, text, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <strong>
        <Text of={title} />
      </strong>
      {text && <Text class="sentence" of={text} />}
      {children}
    </div>
  );
}

export function Badge({
  tone = 'plain',
  children,
}: {
  readonly tone?: Tone;
  readonly children: string;
}): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Empty({ children }: { readonly children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}
