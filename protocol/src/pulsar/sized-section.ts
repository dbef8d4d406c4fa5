import { malformed } from '../format-errors.ts';

export const SECTION_SIZE_BYTES = 4;

/** Where the section ends that is led, at `position`, by its size as a big-endian 32-bit number. */
export function sectionEnd(source: Buffer, position: number, name: string): number {
  const start = position + SECTION_SIZE_BYTES;
  if (start > source.length) throw malformed(`${name}: its size is cut short`);
  const end = start + source.readUInt32BE(position);
  if (end > source.length) throw malformed(`${name}: its size runs past the end`);
  return end;
}
