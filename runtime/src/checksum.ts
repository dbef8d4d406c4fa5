import { crc32c as nativeCrc32c } from '@node-rs/crc32';

/** CRC-32C (Castagnoli). Pass an earlier result as `soFar` to continue it over more bytes. */
export function crc32c(bytes: Uint8Array, soFar = 0): number {
  return nativeCrc32c(bytes, soFar);
}
