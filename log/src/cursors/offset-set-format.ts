import { FormatError, unknownVersion } from '@varve/runtime';
import type { OffsetSet } from './offset-set.ts';

// version u8, then varints: the mark, and for each run the gap before it and its length.
const VERSION = 1;

export function encodeOffsets(offsets: OffsetSet): Buffer {
  const bytes = [VERSION];
  const push = (value: number): void => {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128));
    bytes.push(rest);
  };
  let position = offsets.mark;
  push(position);
  for (const [start, end] of offsets.runs()) {
    push(start - position);
    push(end - start);
    position = end;
  }
  // Not from the shared pool, where a few bytes that are kept for long would pin a whole slab.
  const encoded = Buffer.allocUnsafeSlow(bytes.length);
  encoded.set(bytes);
  return encoded;
}

/** Adds the encoded offsets to `offsets`. No set may name an offset at or past `endOffset` (C4). */
export function addEncodedOffsets(offsets: OffsetSet, encoded: Buffer, endOffset: number): void {
  const version = encoded[0] ?? VERSION;
  if (version !== VERSION) throw unknownVersion('a cursor', version, VERSION);
  let at = 1;
  let position = 0;
  const advance = (): number => {
    for (let scale = 1, more = true; more; scale *= 128) {
      const byte = encoded[at++];
      if (byte === undefined || scale > 2 ** 49) throw new FormatError('MALFORMED', 'a cursor is malformed');
      position += (byte % 128) * scale;
      more = byte >= 128;
    }
    if (position <= endOffset) return position;
    throw new FormatError(
      'MALFORMED',
      `a cursor reaches offset ${position}, and its log ends at ${endOffset}`,
    );
  };
  offsets.add(0, advance());
  while (at < encoded.length) offsets.add(advance(), advance());
}
