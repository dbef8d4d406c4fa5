import { isUtf8 } from 'node:buffer';
import { isSafeNumber, LosslessNumber, parse, stringify } from 'lossless-json';
import { isObject, type JsonObject } from '../../schema/json.ts';
import { DAY_MS } from '../columns.ts';
import { decimalText } from '../decimals.ts';
import {
  branch,
  checkedLong,
  decimalForm,
  type Form,
  intOf,
  leaf,
  named,
  rootOf,
  timestampForm,
  unfit,
  type ValueFormat,
} from '../form.ts';
import { JsonStyle } from './json-style.ts';

/** Fewer digits than this are never rounded. */
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
/** Nor is a fraction of fewer, unless it has an exponent. */
const LONG_FRACTION = /\d[\d.]{15}|[:,[]\s*-?[\d.]{1,16}[eE]/;
const DECIMAL = /^(-?\d+)(?:\.(\d+))?$/;
const DATE_TIME = /^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(?:\.\d{1,3}(\d{0,3})\d*)?(?:[Zz]|[+-]\d\d:\d\d)$/;
/** No column holds a number that needs more, and making a bigint of a longer one is slow. */
const MAX_NUMBER_LENGTH = 200;

/** The forms of JSON's values, for any language of schemas to build on. Closing one gives its text. */
export class JsonForms {
  private readonly style = new JsonStyle();
  private hasDecimals = false;
  private keepsText = false;

  format(root: Form): ValueFormat {
    const { style } = this;
    return {
      form: rootOf(root),
      decode: (bytes) => this.parse(bytes),
      styleOf: (bytes) => JsonStyle.of(bytes.toString('latin1')),
      encode(closed, number): Buffer {
        style.adopt(number);
        return Buffer.from(String(closed()));
      },
    };
  }

  boolean(): Form {
    return leaf('boolean', (value) => ofType('boolean', value), String);
  }

  int(): Form {
    return leaf('int', intOf, String);
  }

  long(): Form {
    return leaf('long', longOf, String);
  }

  double(): Form {
    const open = (value: unknown): unknown =>
      value instanceof LosslessNumber ? Number(value.value) : ofType('number', value);
    return leaf('double', open, (value: number) => this.style.double(value));
  }

  string(): Form {
    return leaf(
      'string',
      (value) => ofType('string', value),
      (text: string) => this.style.string(text),
    );
  }

  decimal(precision: number, scale: number): Form {
    this.hasDecimals = true;
    return decimalForm(
      precision,
      scale,
      (value) => parseDecimal(value, scale),
      (unscaled: bigint) => decimalText(unscaled, scale),
    );
  }

  /** As a number of days. */
  days(): Form {
    return leaf('date', intOf, String);
  }

  /** As a number of some unit. */
  epochTime(kind: 'timestamp' | 'timestamptz', microsPerUnit: bigint): Form {
    const { open, close } = timestampForm(kind, microsPerUnit);
    return leaf(
      kind,
      (value) => open(longOf(value) as never),
      (micros) => String(close(micros)),
    );
  }

  /** As RFC 3339 has it. */
  date(): Form {
    const open = (text: unknown): number => intOf(Date.parse(`${ofType('string', text)}T00:00:00Z`) / DAY_MS);
    return leaf('date', open, (days: number) => `"${new Date(days * DAY_MS).toISOString().slice(0, 10)}"`);
  }

  /** As RFC 3339 has it. */
  dateTime(): Form {
    return leaf('timestamptz', microsOf, (micros: bigint) => this.style.dateTime(micros));
  }

  /** For what has no one type. Its column holds JSON. */
  any(): Form {
    this.keepsText = true;
    return leaf('string', (value) => stringify(value));
  }

  /** @param depth how many objects and arrays it is within */
  object(fields: readonly Form[], depth: number): Form {
    const names = fields.map(({ name }) => name);
    const open = (value: unknown): unknown[] => {
      const object = objectOf(value);
      return names.map((name) => (Object.hasOwn(object, name) ? object[name] : null));
    };
    const close = (parts: (string | null)[]): string => {
      const members: string[] = [];
      for (let index = 0; index < parts.length; index++) {
        const part = parts[index] ?? null;
        if (part !== null || this.style.writesNulls)
          members.push(this.style.member(names[index] as string, part));
      }
      return this.style.enclose('{', members, '}', depth);
    };
    return branch('struct', fields, open, close);
  }

  array(element: Form, depth: number): Form {
    const open = (value: unknown): unknown => {
      if (Array.isArray(value)) return value;
      throw unfit('a value is no array');
    };
    return branch('list', [element], open, (parts: (string | null)[]) =>
      this.style.enclose('[', parts.map(String), ']', depth),
    );
  }

  map(values: Form, depth: number): Form {
    const close = (pairs: [string, string | null][]): string =>
      this.style.enclose(
        '{',
        pairs.map(([key, part]) => this.style.member(key, part)),
        '}',
        depth,
      );
    return branch(
      'map',
      [named('key', leaf('string')), values],
      (value) => Object.entries(objectOf(value)),
      close,
    );
  }

  private parse(bytes: Buffer): unknown {
    if (!isUtf8(bytes)) throw unfit('it is not UTF-8');
    const text = bytes.toString().replace(/^\uFEFF/, '');
    const mayRound = LONG_NUMBER.test(text) || (this.keepsText && LONG_FRACTION.test(text));
    if (!this.hasDecimals && !mayRound) return JSON.parse(text);
    return parse(text, null, (digits) =>
      !/\d{16}/.test(digits) && isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits),
    );
  }
}

function ofType(type: 'boolean' | 'number' | 'string', value: unknown): unknown {
  if (typeof value === type) return value;
  throw unfit(`a value is no ${type}`);
}

function objectOf(value: unknown): JsonObject {
  if (isObject(value) && !(value instanceof LosslessNumber)) return value;
  throw unfit('a value is no object');
}

function shortText(number: unknown): string {
  const text = String(number);
  if (text.length > MAX_NUMBER_LENGTH) throw unfit(`a number has over ${MAX_NUMBER_LENGTH} characters`);
  return text;
}

function longOf(value: unknown): bigint {
  if (value instanceof LosslessNumber) return checkedLong(BigInt(shortText(value)));
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  throw unfit('a value is no integer');
}

function parseDecimal(value: unknown, scale: number): bigint {
  const [, whole, fraction = ''] = DECIMAL.exec(shortText(value)) ?? [];
  const digits = fraction.replace(/0+$/, '');
  if (whole === undefined || digits.length > scale) throw unfit(`a value is no decimal of scale ${scale}`);
  return BigInt(whole + digits.padEnd(scale, '0'));
}

function microsOf(value: unknown): bigint {
  const text = ofType('string', value) as string;
  const parts = DATE_TIME.exec(text);
  if (!parts) throw unfit('a value is no date and time');
  return 1000n * BigInt(Date.parse(text)) + BigInt((parts[1] ?? '').padEnd(3, '0'));
}
