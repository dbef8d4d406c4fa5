import prettyBytes from 'pretty-bytes';
import { brief, NONE, whole } from '../words.ts';

// Prices are for powers of ten, so sizes here are too.

export function bytes(amount: number): string {
  return amount > 0 ? prettyBytes(amount) : NONE;
}

export function rate(amount: number): string {
  return amount > 0 ? `${prettyBytes(amount)}/s` : NONE;
}

export function dollars(amount: number): string {
  return `$${whole(Math.ceil(amount))}`;
}

export function briefDollars(amount: number): string {
  return `$${brief(amount)}`;
}
