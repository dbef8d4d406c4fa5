/** An error shaped like those that Node raises for a failed system call. */
export function systemError(code: string, subject: string): Error {
  return Object.assign(new Error(`${code}: ${subject}`), { code });
}
