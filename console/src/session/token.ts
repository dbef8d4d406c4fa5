import { storedText } from './storage.ts';

/** It lasts as long as the tab. Not being a cookie, it goes with no request that another site makes. */
const stored = storedText('sessionStorage', 'varve.token');
let listener: ((reason: string) => void) | undefined;

export const token = {
  ...stored,

  /** The reason is empty if there was no token to refuse. */
  onRefused(next: (reason: string) => void): void {
    listener = next;
  },

  /** A late answer to an earlier token says nothing of the present one. */
  refused(given: string | undefined, reason: string): void {
    if (given !== stored.get()) return;
    stored.set(undefined);
    listener?.(given === undefined ? '' : reason);
  },
};
