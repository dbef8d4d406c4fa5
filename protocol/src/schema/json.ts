import { toError } from '@varve/runtime';
import { malformed, tooLarge } from '../format-errors.ts';
import { MAX_JSON_DEPTH } from './limits.ts';

export type JsonObject = { readonly [key: string]: unknown };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** What it returns is shallow enough to walk by recursion. */
export function parseJson(text: string): unknown {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw malformed(`it is not JSON: ${toError(error).message.replace(/\p{Cc}/gu, ' ')}`);
  }
  checkDepth(json, MAX_JSON_DEPTH);
  return json;
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) => {
    if (!isObject(inner)) return inner;
    return Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

function checkDepth(value: unknown, levelsLeft: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (levelsLeft === 0) throw tooLarge(`its JSON is nested more than ${MAX_JSON_DEPTH} deep`);
  for (const inner of Object.values(value)) checkDepth(inner, levelsLeft - 1);
}
