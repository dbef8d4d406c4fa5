import type { Message } from '../../api/views.ts';

const WITHHELD = {
  encrypted: 'It is encrypted, and the broker has no key.',
  chunk: 'It is one chunk of a larger message.',
  'too-large': 'It is over 16 MiB.',
  damaged: 'It could not be unpacked.',
};

export interface Content {
  /** Nothing for plain text. */
  readonly kind?: string | undefined;
  readonly text: string;
}

/** The most readable form that a value has. */
export function contentOf({ value, valueBase64, withheld, decoded }: Message): Content {
  if (decoded?.json !== undefined) return { kind: decoded.format?.replace(/-.*/, ''), text: decoded.json };
  if (withheld) return { kind: 'withheld', text: WITHHELD[withheld] };
  if (valueBase64 !== undefined) return { kind: 'base64', text: valueBase64 };
  if (value === '') return { kind: 'empty', text: '' };
  return typeof value === 'string' ? { text: value } : { kind: 'tombstone', text: '' };
}

export function keyOf({ key, keyBase64 }: Message): string | undefined {
  return keyBase64 === undefined ? key : `base64:${keyBase64}`;
}
