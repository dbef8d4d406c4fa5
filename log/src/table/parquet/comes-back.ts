/** Whether `make` gives just these bytes, and does not throw. */
export function comesBack(make: () => Uint8Array | null, bytes: Buffer | null): boolean {
  try {
    return isSame(make(), bytes);
  } catch {
    return false;
  }
}

export function isSame(made: Uint8Array | null, bytes: Buffer | null): boolean {
  return bytes === null || made === null ? bytes === made : bytes.equals(made);
}
