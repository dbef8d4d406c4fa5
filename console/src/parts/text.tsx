import type { VNode } from 'preact';

/** Control characters other than a tab or a line's end, and those that reorder or hide text. */
const UNSEEN = /(?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff]/gu;

/** Writes what would not be seen as an escape, so that one name cannot pass for another. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (unseen) => `\\u${unseen.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** All that somebody else wrote is shown through this, or through `visible`. */
export function Text({ of, class: className = '' }: { readonly of: string; readonly class?: string }): VNode {
  return <bdi class={`text ${className}`}>{visible(of)}</bdi>;
}
