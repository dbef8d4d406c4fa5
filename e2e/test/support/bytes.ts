export const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');

export function sizePrefix(size) {
  const prefix = Buffer.alloc(4);
  prefix.writeUInt32BE(size);
  return prefix;
}

/** As a frame of either protocol. */
export const sized = (bytes) => Buffer.concat([sizePrefix(bytes.length), bytes]);
