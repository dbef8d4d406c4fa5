import { isUtf8 } from 'node:buffer';
import { type MsgHdrs, headers as newHeaders } from 'nats';
import { KEY_PLACEHOLDER, LITERAL_SUBJECT, MAX_SUBJECT_LENGTH } from '../definition.ts';
import type { Departure } from '../far-side.ts';

const HEADER_NAME = /^[!-9;-~]+$/;
/** The server obeys the first kind, and the connector sets the second. */
const RESERVED_NAME = /^(nats|varve)-/i;
/** The library would refuse it, or trim it. */
const UNSENDABLE_VALUE = /[\r\n]|^\s|\s$/;
const MAX_HEADERS = 1000;

/** Why a record can never be sent. */
export class Unsendable extends Error {}

export function subjectFor(template: string, key: Buffer | null): string {
  if (!template.includes(KEY_PLACEHOLDER)) return template;
  if (!key) throw new Unsendable('it has no key, which the subject needs');
  const subject =
    isUtf8(key) && key.length <= MAX_SUBJECT_LENGTH
      ? template.split(KEY_PLACEHOLDER).join(key.toString())
      : '';
  if (LITERAL_SUBJECT.test(subject) && Buffer.byteLength(subject) <= 2 * MAX_SUBJECT_LENGTH) return subject;
  throw new Unsendable('its key cannot be part of a subject');
}

export function isCovered(subject: string, filters: readonly string[]): boolean {
  const tokens = subject.split('.');
  return filters.some((filter) => {
    const parts = filter.split('.');
    const isLongEnough =
      parts.at(-1) === '>' ? tokens.length >= parts.length : tokens.length === parts.length;
    return isLongEnough && parts.every((part, at) => part === '*' || part === '>' || part === tokens[at]);
  });
}

export function headersFor({ key, headers, headerCount, isTombstone }: Departure): MsgHdrs {
  if (headerCount > MAX_HEADERS) throw new Unsendable(`it has over ${MAX_HEADERS} headers`);
  const sent = newHeaders();
  for (const [bytes, value] of headers) {
    const name = bytes.toString('latin1');
    if (!HEADER_NAME.test(name)) throw new Unsendable("a header's name is not one that NATS takes");
    append(sent, RESERVED_NAME.test(name) ? `Varve-Header-${name}` : name, value);
  }
  if (key) append(sent, 'Varve-Key', key);
  if (isTombstone) sent.append('Varve-Tombstone', 'true');
  return sent;
}

function append(headers: MsgHdrs, name: string, value: Buffer | null): void {
  const text = value?.toString() ?? '';
  if (!value || (isUtf8(value) && !UNSENDABLE_VALUE.test(text))) headers.append(name, text);
  else headers.append(`${name}-Base64`, value.toString('base64'));
}
